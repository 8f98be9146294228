#include "cli/inputs.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>

/* Never reads from a pipe. */
static bool file_starts_with(const char *path, const char *magic)
{
    struct stat status;
    char start[8];
    size_t size = strlen(magic);
    int descriptor = file_open_regular(path, &status, NULL);
    if (descriptor < 0)
        return false;
    bool matches =
        pread(descriptor, start, size, 0) == (ssize_t)size && !memcmp(start, magic, size);
    close(descriptor);
    return matches;
}

bool is_parquet_file(const char *path)
{
    return !same_string(path, "-") && file_starts_with(path, "PAR1");
}

static bool is_recording_folder(const char *path)
{
    AUTO_FREE char *data = memory_format("%s/data", path);
    struct stat status;
    return !stat(data, &status) && S_ISREG(status.st_mode);
}

/* A damaged file is taken by its name, so that it gets its error rather than being passed over. */
static bool is_input_file(const char *path)
{
    return ends_with(path, ".atlas") || ends_with(path, ".parquet") || ends_with(path, ".data") ||
           file_starts_with(path, "PERFILE2") || file_starts_with(path, "2ELIFREP");
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool add_folder(string_list *paths, const char *folder, struct arena *arena,
                       struct error *error)
{
    size_t count = paths->count;
    FTS *walk = memory_check(
        fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_entries));
    FTSENT *entry;
    while ((entry = fts_read(walk)) && entry->fts_info != FTS_DNR && entry->fts_info != FTS_ERR) {
        /* Spark and Hive keep their own files under such names; perf's last recording is .old. */
        bool is_hidden = entry->fts_level &&
                         (strchr("._", entry->fts_name[0]) || ends_with(entry->fts_name, ".old"));
        bool is_input = entry->fts_info == FTS_D
                            ? is_recording_folder(entry->fts_path)
                            : entry->fts_info == FTS_F && is_input_file(entry->fts_path);
        if (is_input && !is_hidden)
            array_push(paths, arena_string(arena, entry->fts_path));
        if (is_input || is_hidden)
            fts_set(walk, entry, FTS_SKIP);
    }
    if (entry)
        error_set(error, ERROR_FAILURE, "cannot read %s: %s", entry->fts_path,
                  strerror(entry->fts_errno));
    fts_close(walk);
    return !entry && (paths->count > count ||
                      failure(error,
                              "the folder %s holds no recording, bundle or Parquet file; give "
                              "-i one that does, or a file",
                              folder));
}

bool expand_folders(string_list *paths, struct arena *arena, struct error *error)
{
    AUTO_ARRAY string_list given = *paths;
    *paths = (string_list){0};
    bool expanded = true;
    array_each (path, &given) {
        struct stat status;
        if (strcmp(*path, "-") != 0 && !stat(*path, &status) && S_ISDIR(status.st_mode))
            expanded = expanded && add_folder(paths, *path, arena, error);
        else
            array_push(paths, *path);
    }
    return expanded;
}
