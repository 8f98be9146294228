/* Where the files that a process writes about its own code are sought, and those of map hints. */
#include "base/lines.h"
#include "locate/confine.h"
#include "locate/search.h"

#include <inttypes.h>
#include <unistd.h>

static bool is_trusted_map(struct search_state *search, const struct file *file)
{
    return locator_trusts(search->locator, file->path) ||
           locator_trusts(search->locator,
                          search_format(search, "/tmp/perf-%" PRId32 ".map", search->wanted->pid));
}

/* Copying a map can only make it look newer, so one that is too old still shows. */
static enum reason check_copied_file(struct search_state *search, const struct held_file *held,
                                     struct candidate *candidate, struct error *why)
{
    (void)candidate, (void)why;
    struct host *host = &search->locator->host;
    if (search->role == ROLE_JIT_MAP && !is_trusted_map(search, held->file) &&
        (host->info->wall_time || host_made_recording(host)))
        search->result.valid_from =
            host_time_after(host, nanoseconds_of(held->file->status.st_mtim));
    return REASON_NONE;
}

/* perf makes its file before the first sample; a copy is made and finished almost at once. */
static bool precedes_recording(const struct recording_info *info, int64_t moment)
{
    int64_t created = birth_time(info->path);
    int64_t writing = nanoseconds_of(info->written) - created;
    uint64_t span = info->last_sample_time - info->first_sample_time;
    return moment < created - LONGEST_TICK && span > 10 * (uint64_t)LONGEST_TICK && writing > 0 &&
           (uint64_t)writing + LONGEST_TICK >= span;
}

/* A perf map has no times inside, and nothing removes it when its pid is used again. */
static enum reason check_map_age(struct search_state *search, const struct file *map,
                                 struct error *why)
{
    /* Some JITs write their map only on request, after the recording. */
    const int64_t grace = 60 * (int64_t)NANOSECONDS_PER_SECOND;
    struct host *host = &search->locator->host;
    int64_t modified = nanoseconds_of(map->status.st_mtim);
    int64_t end = host_latest_sample(host);
    struct live_process process;
    bool still_runs = host_process(host, search->wanted->pid, &process);
    int64_t started = still_runs ? process.started : end > host->booted ? host->booted : 0;
    if (modified < started - (int64_t)NANOSECONDS_PER_SECOND)
        return refusal(why, REASON_FILE_CHANGED, "it was last written before the process started");
    /* A JIT that runs on keeps adding to its map. */
    bool is_growing = still_runs && birth_time(map->path) <= end + 10 * grace;
    if (modified > end + grace && !is_growing)
        return refusal(why, REASON_FILE_CHANGED, "it was written well after the recording");
    search->result.valid_from =
        precedes_recording(host->info, modified) ? 1 : host_time_after(host, modified);
    return REASON_NONE;
}

/* Anyone can write to /tmp, and pids repeat from one machine to the next. */
static enum reason check_local_file(struct search_state *search, const struct held_file *held,
                                    struct candidate *candidate, struct error *why)
{
    (void)candidate;
    uid_t owner = held->file->status.st_uid;
    if (!host_made_recording(&search->locator->host))
        return refusal(why, REASON_FILE_UNVERIFIABLE, "the recording is not of this machine");
    if (owner != 0 && owner != geteuid() && owner != search->locator->info->owner)
        return refusal(why, REASON_FILE_UNVERIFIABLE,
                       "it belongs to user %u, who is not you, root or the recording's owner",
                       (unsigned)owner);
    search->evidence = "the recording is of this machine";
    if (search->role == ROLE_JIT_MAP && !is_trusted_map(search, held->file))
        return check_map_age(search, held->file, why);
    if (search->role == ROLE_HINT_LIST)
        search->result.valid_from =
            host_time_after(&search->locator->host, nanoseconds_of(held->file->status.st_mtim));
    return REASON_NONE;
}

static const char *name_for(struct search_state *search, int32_t pid)
{
    if (search->role == ROLE_JIT_DUMP)
        return search_format(search, "jit-%" PRId32 ".dump", pid);
    return search_format(search, "perf-%" PRId32 ".%s", pid,
                         search->role == ROLE_JIT_MAP ? "map" : "loads");
}

static bool is_tmp(const char *folder)
{
    struct stat given;
    struct stat tmp;
    return stat(folder, &given) == 0 && stat("/tmp", &tmp) == 0 && given.st_dev == tmp.st_dev &&
           given.st_ino == tmp.st_ino;
}

static void try_beside_recording(struct search_state *search, const char *name)
{
    const struct recording_info *info = search->locator->info;
    struct stat status;
    if (info->folder)
        search_try(search, ORIGIN_RECORDING, NULL,
                   search_format(search, "%s/%s", info->folder, name));
    if (stat(info->path, &status))
        return;
    AUTO_FREE char *folder =
        info->folder ? memory_format("%s/..", info->folder) : folder_of(info->path);
    search->check = is_tmp(folder) ? check_local_file : check_copied_file;
    search_try(search, ORIGIN_RECORDING, NULL, search_format(search, "%s/%s", folder, name));
    search->check = check_copied_file;
}

static bool find_container(struct search_state *search, struct live_process *process)
{
    struct host *host = &search->locator->host;
    int32_t pid = search->wanted->pid;
    return search_allows(search, ORIGIN_HOST) && host_process(host, pid, process) &&
           (process->has_own_root || process->inner_pid != pid) && host_made_recording(host);
}

static const char *root_of(struct search_state *search)
{
    return search_format(search, "/proc/%" PRId32 "/root", search->wanted->pid);
}

void seek_process_file(struct search_state *search)
{
    const struct wanted_file *wanted = search->wanted;
    const char *recorded = search->role == ROLE_JIT_DUMP ? wanted->path : NULL;
    const char *path =
        recorded ? recorded : search_format(search, "/tmp/%s", name_for(search, wanted->pid));
    search->check = check_copied_file;
    try_beside_recording(search, base_name(path));
    search_try_symfs(search, path);

    search->check = check_local_file;
    struct live_process process;
    if (find_container(search, &process))
        search_try(search, ORIGIN_HOST, root_of(search),
                   recorded
                       ? recorded
                       : search_format(search, "/tmp/%s", name_for(search, process.inner_pid)));
    search_try(search, ORIGIN_HOST, NULL, path);
    if (search->result.failure == REASON_FILE_CHANGED)
        search->result.remedy = search_format(search, "if it is that process's, give --trust %s",
                                              search_shell_word(search, path));
    if (search->result.failure == REASON_FILE_UNVERIFIABLE)
        search->result.remedy =
            search_format(search,
                          "if %s is that process's, copy it and the recording into one folder "
                          "other than /tmp",
                          search_shell_word(search, path));
}

/* A log that was written after the recording speaks of the files as they were by then. */
static enum reason check_logged_file(struct search_state *search, const struct held_file *held,
                                     struct candidate *candidate, struct error *why)
{
    (void)candidate;
    int64_t modified = nanoseconds_of(held->file->status.st_mtim);
    if (modified <= host_recording_end(&search->locator->host) ||
        modified <= nanoseconds_of(search->wanted->log->status.st_mtim))
        return REASON_NONE;
    return refusal(why, REASON_FILE_CHANGED,
                   "it was modified after the recording, and after the log that names it");
}

void seek_hinted(struct search_state *search)
{
    const struct locator *locator = search->locator;
    const char *path = search->wanted->path;
    const struct file *log = search->wanted->log;
    AUTO_FREE char *real = log ? realpath(path, NULL) : NULL;
    bool trusted =
        log && (locator_trusts(locator, path) || (real && locator_trusts(locator, real)));
    struct live_process process;
    if (path[0] == '/')
        search_try_symfs(search, path);
    search->check = log && !trusted ? check_logged_file : NULL;
    if (path[0] == '/' && find_container(search, &process))
        search_try(search, ORIGIN_HOST, root_of(search), path);
    if (!locator->bundle || (log ? trusted : locator->options->hints_given))
        search_try(search, ORIGIN_FLAG, NULL, path);
    if (search->result.failure == REASON_FILE_CHANGED)
        search->result.remedy = search_format(
            search,
            "give the build that ran with --symfs DIR, or vouch for this one with --trust %s",
            search_shell_word(search, path));
}
