#include "cli/record.h"

#include "base/text.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * "perf" on PATH may be a link to this program, a copy of it, or a script that calls it. The last
 * two start us again, so each start tells the next how many folders of PATH it has tried.
 */
#define FOLDERS_TRIED "PERFATLAS_PATH_TRIED"

static bool is_other_program(const char *path)
{
    struct stat candidate;
    struct stat self;
    if (stat(path, &candidate) || !S_ISREG(candidate.st_mode) || access(path, X_OK))
        return false;
    return stat("/proc/self/exe", &self) || self.st_dev != candidate.st_dev ||
           self.st_ino != candidate.st_ino;
}

bool run_real_perf(char **argv, struct error *error)
{
    const char *tried_text = getenv(FOLDERS_TRIED);
    long tried = tried_text ? strtol(tried_text, NULL, 10) : 0;
    const char *search_path = getenv("PATH");
    AUTO_FREE char *folders = memory_string(search_path ? search_path : "/usr/bin:/bin");
    char *rest = folders;
    for (long position = 1; rest; position++) {
        const char *folder = strsep(&rest, ":");
        AUTO_FREE char *path = memory_format("%s/perf", *folder ? folder : ".");
        if (position <= tried || !is_other_program(path))
            continue;
        AUTO_FREE char *count = memory_format("%ld", position);
        setenv(FOLDERS_TRIED, count, 1);
        argv[0] = path;
        execv(path, argv);
        return failure(error, "cannot run %s: %s", path, strerror(errno));
    }
    return failure(
        error,
        "recording needs the real perf, which is not on PATH; install it (on Debian: linux-perf)");
}
