/* Where the files that a process writes about its own code are sought, and those of map hints. */
#include "base/lines.h"
#include "locate/confine.h"
#include "locate/hunt.h"

#include <inttypes.h>
#include <unistd.h>

static bool is_trusted_map(struct hunt *hunt, const struct file *file)
{
    return locator_trusts(hunt->locator, file->path) ||
           locator_trusts(hunt->locator,
                          hunt_format(hunt, "/tmp/perf-%" PRId32 ".map", hunt->wanted->pid));
}

/* Copying a map can only make it look newer, so one that is too old still shows. */
static enum reason check_copied_file(struct hunt *hunt, const struct held_file *held,
                                     struct candidate *candidate, struct error *why)
{
    (void)candidate, (void)why;
    struct host *host = &hunt->locator->host;
    if (hunt->role == ROLE_JIT_MAP && !is_trusted_map(hunt, held->file) &&
        (host->info->wall_time || host_made_recording(host)))
        hunt->result.valid_from = host_time_after(host, nanoseconds_of(held->file->status.st_mtim));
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
static enum reason check_map_age(struct hunt *hunt, const struct file *map, struct error *why)
{
    /* Some JITs write their map only on request, after the recording. */
    const int64_t grace = 60 * (int64_t)NANOSECONDS_PER_SECOND;
    const struct host *host = &hunt->locator->host;
    int64_t modified = nanoseconds_of(map->status.st_mtim);
    int64_t end = host_recording_end(host);
    struct live_process process;
    bool still_runs = host_process(host, hunt->wanted->pid, &process);
    int64_t started = still_runs ? process.started : end > host->booted ? host->booted : 0;
    if (modified < started - (int64_t)NANOSECONDS_PER_SECOND)
        return refusal(why, REASON_FILE_CHANGED, "it was last written before the process started");
    /* A JIT that runs on keeps adding to its map. */
    bool is_growing = still_runs && birth_time(map->path) <= end + 10 * grace;
    if (modified > end + grace && !is_growing)
        return refusal(why, REASON_FILE_CHANGED, "it was written well after the recording");
    hunt->result.valid_from =
        precedes_recording(host->info, modified) ? 1 : host_time_after(host, modified);
    return REASON_NONE;
}

/* Anyone can write to /tmp, and pids repeat from one machine to the next. */
static enum reason check_local_file(struct hunt *hunt, const struct held_file *held,
                                    struct candidate *candidate, struct error *why)
{
    (void)candidate;
    uid_t owner = held->file->status.st_uid;
    if (!host_made_recording(&hunt->locator->host))
        return refusal(why, REASON_FILE_UNVERIFIABLE, "the recording is not of this machine");
    if (owner != 0 && owner != geteuid() && owner != hunt->locator->info->owner)
        return refusal(why, REASON_FILE_UNVERIFIABLE,
                       "it belongs to user %u, who is not you, root or the recording's owner",
                       (unsigned)owner);
    hunt->evidence = "the recording is of this machine";
    if (hunt->role == ROLE_JIT_MAP && !is_trusted_map(hunt, held->file))
        return check_map_age(hunt, held->file, why);
    if (hunt->role == ROLE_HINT_LIST)
        hunt->result.valid_from =
            host_time_after(&hunt->locator->host, nanoseconds_of(held->file->status.st_mtim));
    return REASON_NONE;
}

static const char *name_for(struct hunt *hunt, int32_t pid)
{
    if (hunt->role == ROLE_JIT_DUMP)
        return hunt_format(hunt, "jit-%" PRId32 ".dump", pid);
    return hunt_format(hunt, "perf-%" PRId32 ".%s", pid,
                       hunt->role == ROLE_JIT_MAP ? "map" : "loads");
}

static bool is_tmp(const char *folder)
{
    struct stat given;
    struct stat tmp;
    return stat(folder, &given) == 0 && stat("/tmp", &tmp) == 0 && given.st_dev == tmp.st_dev &&
           given.st_ino == tmp.st_ino;
}

static void try_beside_recording(struct hunt *hunt, const char *name)
{
    const struct recording_info *info = hunt->locator->info;
    struct stat status;
    if (info->folder)
        hunt_try(hunt, ORIGIN_RECORDING, NULL, hunt_format(hunt, "%s/%s", info->folder, name));
    if (stat(info->path, &status))
        return;
    AUTO_FREE char *folder =
        info->folder ? memory_format("%s/..", info->folder) : folder_of(info->path);
    hunt->check = is_tmp(folder) ? check_local_file : check_copied_file;
    hunt_try(hunt, ORIGIN_RECORDING, NULL, hunt_format(hunt, "%s/%s", folder, name));
    hunt->check = check_copied_file;
}

static bool find_container(struct hunt *hunt, struct live_process *process)
{
    struct host *host = &hunt->locator->host;
    int32_t pid = hunt->wanted->pid;
    return hunt_allows(hunt, ORIGIN_HOST) && host_process(host, pid, process) &&
           (process->has_own_root || process->inner_pid != pid) && host_made_recording(host);
}

static const char *root_of(struct hunt *hunt)
{
    return hunt_format(hunt, "/proc/%" PRId32 "/root", hunt->wanted->pid);
}

void hunt_process_file(struct hunt *hunt)
{
    const struct wanted_file *wanted = hunt->wanted;
    const char *recorded = hunt->role == ROLE_JIT_DUMP ? wanted->path : NULL;
    const char *path =
        recorded ? recorded : hunt_format(hunt, "/tmp/%s", name_for(hunt, wanted->pid));
    hunt->check = check_copied_file;
    try_beside_recording(hunt, base_name(path));
    hunt_try_symfs(hunt, path);

    hunt->check = check_local_file;
    struct live_process process;
    if (find_container(hunt, &process))
        hunt_try(hunt, ORIGIN_HOST, root_of(hunt),
                 recorded ? recorded
                          : hunt_format(hunt, "/tmp/%s", name_for(hunt, process.inner_pid)));
    hunt_try(hunt, ORIGIN_HOST, NULL, path);
    if (hunt->result.failure == REASON_FILE_CHANGED)
        hunt->result.remedy = hunt_format(hunt, "if it is that process's, give --trust %s",
                                          hunt_shell_word(hunt, path));
    if (hunt->result.failure == REASON_FILE_UNVERIFIABLE)
        hunt->result.remedy =
            hunt_format(hunt,
                        "if %s is that process's, copy it and the recording into one folder "
                        "other than /tmp",
                        hunt_shell_word(hunt, path));
}

/* A log that was written after the recording speaks of the files as they were by then. */
static enum reason check_logged_file(struct hunt *hunt, const struct held_file *held,
                                     struct candidate *candidate, struct error *why)
{
    (void)candidate;
    int64_t modified = nanoseconds_of(held->file->status.st_mtim);
    if (modified <= host_recording_end(&hunt->locator->host) ||
        modified <= nanoseconds_of(hunt->wanted->log->status.st_mtim))
        return REASON_NONE;
    return refusal(why, REASON_FILE_CHANGED,
                   "it was modified after the recording, and after the log that names it");
}

void hunt_hinted(struct hunt *hunt)
{
    const struct locator *locator = hunt->locator;
    const char *path = hunt->wanted->path;
    const struct file *log = hunt->wanted->log;
    AUTO_FREE char *real = log ? realpath(path, NULL) : NULL;
    bool trusted =
        log && (locator_trusts(locator, path) || (real && locator_trusts(locator, real)));
    struct live_process process;
    if (path[0] == '/')
        hunt_try_symfs(hunt, path);
    hunt->check = log && !trusted ? check_logged_file : NULL;
    if (path[0] == '/' && find_container(hunt, &process))
        hunt_try(hunt, ORIGIN_HOST, root_of(hunt), path);
    if (!locator->bundle || (log ? trusted : locator->options->hints_given))
        hunt_try(hunt, ORIGIN_FLAG, NULL, path);
    if (hunt->result.failure == REASON_FILE_CHANGED)
        hunt->result.remedy = hunt_format(
            hunt, "give the build that ran with --symfs DIR, or vouch for this one with --trust %s",
            hunt_shell_word(hunt, path));
}
