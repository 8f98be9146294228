/* Where the programs and libraries that processes map are sought, and how they are judged. */
#include "locate/confine.h"
#include "locate/debuginfod.h"
#include "locate/hunt.h"
#include "locate/path_history.h"

#include <inttypes.h>
#include <sys/sysmacros.h>

#define DELETED_SUFFIX " (deleted)"

/* perf links files into its cache just before it closes the recording; clocks tick coarsely. */
enum { WRAP_UP_TIME = 2000 * 1000 * 1000, TICK_SLACK = 2 * LONGEST_TICK };

enum inode_verdict { INODE_SAME, INODE_OTHER, INODE_UNKNOWN };

static bool is_on_recorded_device(const struct held_file *held, const struct backing *backing)
{
    dev_t device = held->file->status.st_dev;
    return backing->has_inode && major(device) == backing->major && minor(device) == backing->minor;
}

static enum inode_verdict compare_inode(const struct held_file *held, const struct backing *backing)
{
    if (!backing->has_inode || !backing->inode)
        return INODE_UNKNOWN;
    bool same_number = held->file->status.st_ino == backing->inode;
    bool has_generations = held->generation && backing->generation;
    if (same_number && has_generations && held->generation != backing->generation)
        return INODE_OTHER;
    if (is_on_recorded_device(held, backing))
        return same_number ? INODE_SAME : INODE_OTHER;
    if (held->has_recordable_number)
        return INODE_OTHER;
    return same_number && has_generations ? INODE_SAME : INODE_UNKNOWN;
}

/* A file that was moved into place keeps its modification time, but not its change time. */
static int64_t last_change(const struct held_file *held, const struct backing *backing)
{
    const struct stat *status = &held->file->status;
    bool may_be_another = backing->has_inode && status->st_ino != backing->inode;
    return nanoseconds_of(may_be_another && status->st_nlink == 1 ? status->st_ctim
                                                                  : status->st_mtim);
}

/* Links, such as those of perf's cache, move the change time too; and packages never overwrite. */
static bool change_time_counts(const struct held_file *held, const struct backing *backing)
{
    const struct stat *status = &held->file->status;
    return status->st_nlink == 1 &&
           nanoseconds_of(status->st_ctim) > nanoseconds_of(status->st_mtim) &&
           (starts_with(backing->path, "/usr/local/") ||
            !(starts_with(backing->path, "/usr/") || starts_with(backing->path, "/lib")));
}

/*
 * The sample time from which the file has had its contents. cp -p leaves only a change time, as
 * chmod does; but nothing rewrites a program while it runs.
 */
static uint64_t contents_time(struct hunt *hunt, const struct held_file *held)
{
    const struct backing *backing = hunt->wanted->backing;
    struct host *host = &hunt->locator->host;
    int64_t changed = nanoseconds_of(held->file->status.st_ctim);
    if (change_time_counts(held, backing) && changed <= nanoseconds_of(host->info->written)) {
        uint64_t time = host_modification_time(host, held->file, changed, backing->first_time);
        if (time > backing->first_time &&
            path_history_was_idle(hunt->locator->history, backing, time, time + TICK_SLACK))
            return time;
    }
    return host_modification_time(host, held->file, last_change(held, backing),
                                  backing->first_time);
}

/* Contents that are older than their inode were copied into it, at its change time or before. */
static bool may_be_copied_over(const struct host *host, const struct held_file *held,
                               const struct backing *backing)
{
    const struct stat *status = &held->file->status;
    if (!change_time_counts(held, backing) ||
        nanoseconds_of(status->st_ctim) <= nanoseconds_of(host->info->written))
        return false;
    int64_t born = birth_time(held->file->path);
    return born && nanoseconds_of(status->st_mtim) < born && born <= host_recording_end(host) &&
           (!host->info->wall_time || (uint64_t)born <= host->info->wall_time);
}

static enum reason check_unchanged(struct hunt *hunt, const struct held_file *held,
                                   struct error *why)
{
    const struct backing *backing = hunt->wanted->backing;
    struct host *host = &hunt->locator->host;
    enum inode_verdict inode = compare_inode(held, backing);
    if (inode == INODE_OTHER && is_on_recorded_device(held, backing) &&
        (!host->info->hostname || host_has_recorded_names(host)))
        return refusal(why, REASON_FILE_CHANGED, "it is not the inode that was mapped");
    if (inode == INODE_OTHER)
        return refusal(
            why, REASON_FILE_UNVERIFIABLE,
            "no build-id identifies it, and its device and inode are not those recorded");
    /* A killed recording has no hostname, and each container has its own. */
    bool has_number = backing->has_inode && held->file->status.st_ino == backing->inode;
    if (inode == INODE_UNKNOWN && has_number && host_runs_recorded_kernel(host))
        inode = INODE_SAME;
    if (inode == INODE_UNKNOWN && !host_has_recorded_names(host))
        return refusal(why, REASON_FILE_UNVERIFIABLE,
                       "no build-id or inode identifies it, and the recording does not have this "
                       "machine's hostname and kernel release");
    if (last_change(held, backing) > host_recording_end(host))
        return refusal(why, REASON_FILE_CHANGED, "it was modified after the recording");
    if (may_be_copied_over(host, held, backing))
        return refusal(why, REASON_FILE_CHANGED,
                       "it was changed after the recording, and has an older file's time, as after "
                       "cp -p");
    if (hunt->wanted->overwritten)
        return refusal(why, REASON_FILE_CHANGED, "it was modified after it was mapped");
    hunt->evidence = inode == INODE_SAME
                         ? "it is the inode that was mapped, and has not been modified since"
                         : "the hostname and kernel release match, and it has not been modified";
    hunt->result.valid_from = contents_time(hunt, held);
    return REASON_NONE;
}

static enum reason check_without_id(struct hunt *hunt, const struct held_file *held,
                                    struct candidate *candidate, struct error *why)
{
    enum reason verdict = check_build_id(hunt, held, candidate, why);
    if (verdict)
        return verdict;
    if (candidate->origin != ORIGIN_SYMFS) {
        candidate->doubt = REASON_NO_BUILD_ID;
        return check_unchanged(hunt, held, why);
    }
    const struct backing *backing = hunt->wanted->backing;
    struct build_id id = build_id_of_file(held->file);
    if (build_id_matches(&id, &backing->build_id) &&
        !path_history_is_ambiguous(hunt->locator->history, backing->path))
        return refusal(why, REASON_FILE_CHANGED, "it is the build that replaced the mapped file");
    candidate->doubt = REASON_VOUCHED;
    hunt->evidence = "you placed it under --symfs";
    return REASON_NONE;
}

static enum reason check_trusted(struct hunt *hunt, const struct held_file *held,
                                 struct candidate *candidate, struct error *why)
{
    enum reason verdict = check_build_id(hunt, held, candidate, why);
    candidate->doubt = REASON_VOUCHED;
    hunt->evidence = "you vouched for it with --trust";
    return verdict;
}

/* In its container, or by the mapping itself, which outlasts the deletion of the file. */
static void try_through_process(struct hunt *hunt, const char *path, bool by_mapping)
{
    const struct backing *backing = hunt->wanted->backing;
    struct live_process process;
    uint64_t start;
    uint64_t end;
    if (!hunt_allows(hunt, ORIGIN_HOST) ||
        !host_process(&hunt->locator->host, backing->first_pid, &process) ||
        (!by_mapping && !process.has_own_root) || !host_still_maps(backing, &start, &end))
        return;
    const char *folder = hunt_format(hunt, "/proc/%" PRId32, backing->first_pid);
    if (by_mapping)
        hunt_try(hunt, ORIGIN_HOST, NULL,
                 hunt_format(hunt, "%s/map_files/%" PRIx64 "-%" PRIx64, folder, start, end));
    else
        hunt_try(hunt, ORIGIN_HOST, hunt_format(hunt, "%s/root", folder), path);
}

/* A copy is younger than the folder that was made for it. */
static bool was_linked_into_folder(const struct file *file)
{
    AUTO_FREE char *folder = folder_of(file->path);
    int64_t born = birth_time(file->path);
    return born && born < birth_time(folder);
}

/* perf caches by a hard link where it can, which keeps the times of a file that has since gone. */
static enum reason check_cached(struct hunt *hunt, const struct held_file *held,
                                struct candidate *candidate, struct error *why)
{
    const struct backing *backing = hunt->wanted->backing;
    struct host *host = &hunt->locator->host;
    enum reason verdict = check_build_id(hunt, held, candidate, why);
    int64_t modified = nanoseconds_of(held->file->status.st_mtim);
    if (verdict || !backing->build_id_from_table || !is_on_recorded_device(held, backing) ||
        !host_has_recorded_names(host) ||
        modified >
            MIN(nanoseconds_of(host->info->written), host_recording_end(host) + WRAP_UP_TIME))
        return verdict;
    if (!hunt->result.valid_from &&
        (compare_inode(held, backing) == INODE_SAME || was_linked_into_folder(held->file)))
        hunt->result.valid_from =
            host_modification_time(host, held->file, modified, backing->first_time);
    return REASON_NONE;
}

static void hunt_by_id(struct hunt *hunt, const char *path)
{
    hunt->check = check_cached;
    hunt_try_cache(hunt, "elf");
    hunt->check = check_build_id;
    hunt_try_roots(hunt, path);
    try_through_process(hunt, path, false);
    try_through_process(hunt, path, true);
    if (hunt->locator->symfs && strcmp(base_name(path), path + 1) != 0)
        hunt_try_symfs(hunt, base_name(path));
    hunt_download(hunt, DOWNLOAD_EXECUTABLE);
    if (!hunt_is_over(hunt))
        hunt->result.remedy = hunt_format(
            hunt,
            "get the file with build-id %s and run perf buildid-cache --add FILE, or put it at "
            "%s and give --symfs DIR; or run perfatlas pack where it was recorded",
            build_id_format(&hunt->id).hex,
            hunt_shell_word(hunt, hunt_format(hunt, "DIR%s", path)));
}

static void hunt_without_id(struct hunt *hunt, const char *path)
{
    const struct backing *backing = hunt->wanted->backing;
    hunt->id = (struct build_id){0};
    hunt->check = check_without_id;
    hunt_try_symfs(hunt, path);
    if (!backing->guest_pid) {
        try_through_process(hunt, path, false);
        hunt_try(hunt, ORIGIN_HOST, NULL, path);
        try_through_process(hunt, path, true);
    }
    if (locator_trusts(hunt->locator, backing->path) || locator_trusts(hunt->locator, path)) {
        hunt->check = check_trusted;
        hunt_try_symfs(hunt, path);
        try_through_process(hunt, path, false);
        hunt_try(hunt, ORIGIN_HOST, NULL, path);
    }
    if (hunt_is_over(hunt))
        return;
    const char *copy = hunt_shell_word(hunt, hunt_format(hunt, "DIR%s", path));
    enum reason failure = hunt->result.failure;
    hunt->result.remedy =
        failure == REASON_FILE_CHANGED || failure == REASON_FILE_UNVERIFIABLE
            ? hunt_format(hunt,
                          "if this is the build that ran, give --trust %s; otherwise put that "
                          "build at %s and give --symfs DIR",
                          hunt_shell_word(hunt, path), copy)
            : hunt_format(hunt, "put the build that ran at %s and give --symfs DIR", copy);
}

/* Whether the file got to its path between the mapping and the end of the recording. */
static bool arrived_while_recording(const struct hunt *hunt, const struct held_file *held)
{
    const struct recording_info *info = hunt->locator->info;
    uint64_t mapped = MAX(hunt->wanted->backing->first_time, info->first_sample_time);
    int64_t span = info->last_sample_time > mapped
                       ? (int64_t)MIN(info->last_sample_time - mapped, INT64_MAX / 4)
                       : 0;
    int64_t end = nanoseconds_of(info->written) + TICK_SLACK;
    int64_t start = end - span - WRAP_UP_TIME;
    int64_t modified = nanoseconds_of(held->file->status.st_mtim);
    int64_t changed = nanoseconds_of(held->file->status.st_ctim);
    return (modified >= start && modified <= end) || (changed >= start && changed <= end);
}

/* The file now at the path usually settles this, without a second pass over the recording. */
static bool was_replaced(struct hunt *hunt, const char *path)
{
    struct locator *locator = hunt->locator;
    const struct backing *backing = hunt->wanted->backing;
    if (locator->bundle)
        return hunt->packed_failure == REASON_FILE_CHANGED;
    const struct held_file *held = locator_hold(locator, path, ROLE_PROGRAM, NULL);
    struct build_id id = held ? build_id_of_file(held->file) : (struct build_id){0};
    if (held && build_id_matches(&id, &backing->build_id)) {
        enum inode_verdict inode = compare_inode(held, backing);
        bool is_here = inode == INODE_SAME ||
                       (inode == INODE_UNKNOWN && host_has_recorded_names(&locator->host));
        if (is_here && last_change(held, backing) <= nanoseconds_of(locator->info->written))
            hunt->result.valid_from = contents_time(hunt, held);
        if (is_here && held->file->status.st_ino == backing->inode)
            return false;
        if (inode == INODE_OTHER && is_on_recorded_device(held, backing) &&
            host_has_recorded_names(&locator->host) && arrived_while_recording(hunt, held))
            return true;
    }
    return backing->has_inode && path_history_was_replaced(locator->history, backing);
}

/* Whether the recording's build-id for the path is that of the file that was mapped. */
static bool has_own_id(struct hunt *hunt, const char *path)
{
    const struct backing *backing = hunt->wanted->backing;
    if (!backing->build_id.size || !backing->build_id_from_table)
        return backing->build_id.size;
    if (!backing->guest_pid && path_history_is_ambiguous(hunt->locator->history, backing->path)) {
        hunt_refuse(hunt, "the build-id table", REASON_FILE_UNVERIFIABLE,
                    "it has several build-ids for this path");
        return false;
    }
    if (!hunt->wanted->overwritten && !was_replaced(hunt, path))
        return true;
    hunt_refuse(hunt, "the build-id table", REASON_FILE_CHANGED,
                "it describes the file that replaced this one while recording");
    return false;
}

void hunt_program(struct hunt *hunt)
{
    const struct backing *backing = hunt->wanted->backing;
    size_t size = strlen(backing->path);
    if (ends_with(backing->path, DELETED_SUFFIX))
        size -= strlen(DELETED_SUFFIX);
    const char *path = arena_copy(&hunt->arena, backing->path, size);
    hunt->id = backing->build_id;
    if (size && has_own_id(hunt, path))
        hunt_by_id(hunt, path);
    else
        hunt_without_id(hunt, path);
}
