/* Where the files that a process writes about its own code are sought, and those of map hints. */
#include "locate/confine.h"
#include "locate/hunt.h"

#include <inttypes.h>
#include <unistd.h>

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
    hunt->check = is_tmp(folder) ? check_local_file : NULL;
    hunt_try(hunt, ORIGIN_RECORDING, NULL, hunt_format(hunt, "%s/%s", folder, name));
    hunt->check = NULL;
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
    try_beside_recording(hunt, base_name(path));
    hunt_try_symfs(hunt, path);

    hunt->check = check_local_file;
    struct live_process process;
    if (find_container(hunt, &process))
        hunt_try(hunt, ORIGIN_HOST, root_of(hunt),
                 recorded ? recorded
                          : hunt_format(hunt, "/tmp/%s", name_for(hunt, process.inner_pid)));
    hunt_try(hunt, ORIGIN_HOST, NULL, path);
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
