#include "cli/record.h"

#include "base/array.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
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

/* The first of perf's own words that starts so, or NULL. Those of the command do not count. */
static char **find_flag(char **words, const char *start)
{
    for (; *words && **words == '-' && !same_string(*words, "--"); words++) {
        const char *word = *words;
        if (starts_with(word, start))
            return words;
        bool may_have_value = word[1] == '-'
                                  ? !strchr(word, '=') && !same_string(word, "--wall")
                                  : strchr("ceFmoprtuCDGjk", word[strlen(word) - 1]) != NULL;
        if (may_have_value && words[1] && (words[1][0] != '-' || !words[1][1]))
            words++;
    }
    return NULL;
}

/* The first character of perf_event_paranoid, or '-', as for -1, if that does not apply. */
static char restriction_level(void)
{
    char level = '2';
    int paranoid = open("/proc/sys/kernel/perf_event_paranoid", O_RDONLY | O_CLOEXEC);
    if (paranoid >= 0) {
        (void)!read(paranoid, &level, 1);
        close(paranoid);
    }
    if (!geteuid())
        level = '-';
    return level;
}

static bool may_trace_scheduler(void)
{
    return restriction_level() == '-' &&
           (!access("/sys/kernel/tracing/events/sched/sched_waking/id", R_OK) ||
            !access("/sys/kernel/debug/tracing/events/sched/sched_waking/id", R_OK));
}

static void remove_word(char **word)
{
    for (; *word; word++)
        word[0] = word[1];
}

/* Takes a flag out of the words, and returns its value, or NULL. */
static const char *take_value(char **words, const char *letter, const char *name)
{
    const char *spelling = find_flag(words, letter) ? letter : name;
    char **flag = find_flag(words, spelling);
    if (!flag)
        return NULL;
    const char *value = *flag + strlen(spelling);
    remove_word(flag);
    if (*value || !*flag)
        return value + (*value == '=');
    value = *flag;
    remove_word(flag);
    return value;
}

static void add_wall_flags(string_list *line, struct arena *arena, char **given)
{
    /* perf would apply these two to the switches as well, and then miss most of them. */
    const char *frequency = take_value(given, "-F", "--freq");
    const char *period = take_value(given, "-c", "--count");
    array_push(line, period ? arena_format(arena, "--event=cpu-clock/period=%s/", period)
                            : arena_format(arena, "--event=cpu-clock/freq=%s/",
                                           frequency ? frequency : "999"));
    if (may_trace_scheduler()) {
        array_push(line, "--event=sched:sched_switch,sched:sched_waking");
        array_push(line, "--mmap-pages=8M");
    } else {
        array_push(line, "--event=context-switches/period=1/");
    }
    /* Newer kernels refuse to give such a user kernel frames, rather than leave them out. */
    if (restriction_level() >= '2')
        array_push(line, "--user-callchains");
    array_push(line, "--switch-events");
    array_push(line, "--sample-cpu");
    /* Threads wait in the C library, where a chain of frame pointers skips its caller. */
    if (!find_flag(given, "-g") && !find_flag(given, "-ag") && !find_flag(given, "--call-graph"))
        array_push(line, "--call-graph=dwarf");
}

static void execute_perf(const char *path, char **argv)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO_ARRAY string_list line = {0};
    array_push(&line, path);
    char **words = argv + 1;
    for (bool is_past = false; *words && !is_past; words++) {
        array_push(&line, *words);
        is_past = same_string(*words, "record");
    }
    char **wall = find_flag(words, "--wall");
    if (wall && same_string(*wall, "--wall")) {
        remove_word(wall);
        add_wall_flags(&line, &arena, words);
    }
    for (; *words; words++)
        array_push(&line, *words);
    array_push(&line, NULL);
    execv(path, (char *const *)line.items);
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
        execute_perf(path, argv);
        return failure(error, "cannot run %s: %s", path, strerror(errno));
    }
    return failure(
        error,
        "recording needs the real perf, which is not on PATH; install it (on Debian: linux-perf)");
}
