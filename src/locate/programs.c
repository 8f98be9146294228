/* Where the programs and libraries that processes map are sought, and how they are judged. */
#include "base/lines.h"
#include "locate/cache_links.h"
#include "locate/confine.h"
#include "locate/debuginfod.h"
#include "locate/guest_files.h"
#include "locate/path_history.h"
#include "locate/search.h"

#include <inttypes.h>
#include <sys/sysmacros.h>

#define DELETED_SUFFIX " (deleted)"

enum inode_verdict { INODE_SAME, INODE_OTHER, INODE_UNKNOWN };

static bool is_on_recorded_device(const struct held_file *held, const struct backing *backing)
{
    dev_t device = held->file->status.st_dev;
    return backing->has_inode && major(device) == backing->major && minor(device) == backing->minor;
}

/* perf inject --jit writes these files itself, after the recording, and makes up a generation. */
static bool is_injected(const struct backing *backing)
{
    return starts_with(base_name(backing->path), "jitted-") && ends_with(backing->path, ".so") &&
           backing->generation == 1;
}

static enum inode_verdict compare_inode(const struct held_file *held, const struct backing *backing)
{
    if (!backing->has_inode || !backing->inode)
        return INODE_UNKNOWN;
    bool same_number = held->file->status.st_ino == backing->inode;
    bool has_generations = held->generation && backing->generation && !is_injected(backing);
    if (same_number && has_generations && held->generation != backing->generation)
        return INODE_OTHER;
    if (is_on_recorded_device(held, backing))
        return same_number ? INODE_SAME : INODE_OTHER;
    if (held->has_recordable_number)
        return INODE_OTHER;
    return same_number && has_generations ? INODE_SAME : INODE_UNKNOWN;
}

static int64_t modification_time(const struct held_file *held)
{
    return nanoseconds_of(held->file->status.st_mtim);
}

static bool is_during_recording(const struct host *host, int64_t moment)
{
    const struct recording_info *info = host->info;
    int64_t end = nanoseconds_of(info->written);
    int64_t start = host_recording_start(host);
    if (!start)
        start = end - (int64_t)MIN(info->last_sample_time - info->first_sample_time, INT64_MAX / 4);
    return moment > start && moment <= end;
}

/*
 * Packages replace their files, never write over them, and give them the time at which they were
 * built, in whole seconds.
 */
static bool is_from_package(const struct held_file *held, const struct backing *backing)
{
    if (held->file->status.st_mtim.tv_nsec || starts_with(backing->path, "/usr/local/") ||
        !(starts_with(backing->path, "/usr/") || starts_with(backing->path, "/lib")))
        return false;
    int64_t born = birth_time(held->file->path);
    return !born || modification_time(held) <= born;
}

/* Without perf record -k, all that ties samples to the wall clock is that perf's file was open. */
static uint64_t sample_time_after(struct search_state *search, int64_t moment)
{
    const struct host *host = &search->locator->host;
    if (host->info->wall_time)
        return host_time_before(host, 0, moment) + LONGEST_TICK;
    int64_t start = host_recording_start(host);
    uint64_t first = host->info->first_sample_time;
    if (!first)
        first = path_history_first_time(search->locator->history);
    return start && first < INT64_MAX / 2 ? first + (uint64_t)(moment - start) + LONGEST_TICK
                                          : INT64_MAX;
}

/* perf stops when the command after its "--" ends, and nothing can write over a running program. */
static bool is_workload(const struct locator *locator, const struct backing *backing)
{
    struct reader reader = reader_of(recording_feature(locator->recording, FEATURE_CMDLINE),
                                     locator->info->big_endian);
    for (uint32_t count = read_u32(&reader); count && !reader.failed; count--)
        if (span_is(read_feature_string(&reader), "--"))
            return span_is(read_feature_string(&reader), backing->path);
    return false;
}

static int64_t change_time(const struct held_file *held)
{
    return nanoseconds_of(held->file->status.st_ctim);
}

static bool predates_recording(const struct host *host, const struct held_file *held)
{
    return change_time(held) < host_recording_start(host);
}

/* Whether it was last written as soon after its birth as a linker or a copy takes. */
static bool has_first_contents(const struct held_file *held)
{
    enum { NANOSECONDS_PER_BYTE = 50 };
    int64_t writing = modification_time(held) - birth_time(held->file->path);
    return writing >= 0 && (writing - 3 * (int64_t)LONGEST_TICK) / NANOSECONDS_PER_BYTE <
                               held->file->status.st_size;
}

/* What is known of when an inode got its contents. */
struct inode_history {
    int64_t written;      /* the latest time at which it may have */
    bool was_overwritten; /* at some time; or it changed while recording, and not by being cached */
};

/*
 * cp -p leaves only a change time. So do chmod and a hard link, such as perf's cache makes; but
 * without a sign of those, the file counts as written then.
 */
static struct inode_history history_of(struct search_state *search, const struct held_file *held)
{
    const struct backing *backing = search->wanted->backing;
    const struct host *host = &search->locator->host;
    int64_t modified = modification_time(held);
    if (change_time(held) <= modified || predates_recording(host, held))
        return (struct inode_history){modified};
    bool is_linked = held->file->status.st_nlink > 1;
    struct cache_links links = {0};
    if (is_linked)
        links = cache_links_to(search->locator->cache, backing->path, held->file);
    bool is_harmless = is_linked || is_from_package(held, backing) || has_first_contents(held);
    if (links.has_other_build)
        is_harmless = links.own_time && links.own_time <= nanoseconds_of(host->info->written);
    bool is_unexplained = links.own_time && links.own_time < host_recording_start(host) &&
                          is_during_recording(host, change_time(held));
    return (struct inode_history){is_harmless ? modified : change_time(held),
                                  links.has_other_build || is_unexplained};
}

/* It is the mapped inode, and had its present contents when the recording ended. */
static void judge_same_inode(struct search_state *search, const struct held_file *held,
                             struct inode_history history)
{
    const struct backing *backing = search->wanted->backing;
    const struct host *host = &search->locator->host;
    struct search *result = &search->result;
    int64_t end = nanoseconds_of(host->info->written);
    bool has_run_throughout = is_workload(search->locator, backing);
    int64_t written =
        history.written > end || has_run_throughout ? modification_time(held) : history.written;
    bool is_as_installed =
        is_from_package(held, backing) && !history.was_overwritten &&
        (held->file->status.st_nlink > 1 || !is_during_recording(host, change_time(held)));
    result->identity = is_as_installed ? IDENTITY_CACHED : IDENTITY_SAME_INODE;
    if (has_run_throughout || predates_recording(host, held))
        result->identity = IDENTITY_PROVEN;
    if (is_injected(backing) || written > end)
        return;
    uint64_t last = host->info->last_sample_time;
    if (!last && is_during_recording(host, written))
        last = path_history_last_time(search->locator->history);
    result->valid_from = host_time_before(host, last, written);
    /* A file that was made while recording is no sign of an earlier one. */
    if (is_during_recording(host, written) &&
        !is_during_recording(host, birth_time(held->file->path)))
        result->surely_from = path_history_mapped_since(search->locator->history, backing,
                                                        sample_time_after(search, written));
}

/* Moving a file into place changes its time as writing over it does. */
static bool may_have_come_later(const struct host *host, const struct held_file *held,
                                const struct backing *backing, struct inode_history history)
{
    int64_t end = host_recording_end(host);
    const struct stat *status = &held->file->status;
    if (!backing->has_inode)
        return false;
    if (status->st_ino != backing->inode)
        return status->st_nlink == 1 && change_time(held) > end;
    /* The mapped inode cannot be younger than the recording, unless their clocks differ. */
    int64_t born = birth_time(held->file->path);
    return history.written > end && born <= end &&
           (!host->info->wall_time || (uint64_t)born <= host->info->wall_time);
}

static enum reason check_unchanged(struct search_state *search, const struct held_file *held,
                                   struct error *why)
{
    const struct backing *backing = search->wanted->backing;
    struct host *host = &search->locator->host;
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
    if (inode == INODE_UNKNOWN && has_number && host_may_run_recorded_kernel(host))
        inode = INODE_SAME;
    if (inode == INODE_UNKNOWN && !host_has_recorded_names(host))
        return refusal(why, REASON_FILE_UNVERIFIABLE,
                       "no build-id or inode identifies it, and the recording does not have this "
                       "machine's hostname and kernel release");
    int64_t end =
        is_injected(backing) ? nanoseconds_of(host->info->written) : host_recording_end(host);
    if (modification_time(held) > end)
        return refusal(why, REASON_FILE_CHANGED, "it was modified after the recording");
    struct inode_history history = history_of(search, held);
    if (!is_injected(backing) && may_have_come_later(host, held, backing, history))
        return refusal(
            why, REASON_FILE_CHANGED,
            "it was changed after the recording and has an older time, as after mv or cp -p");
    if (search->wanted->attempt == ATTEMPT_OVERWRITTEN)
        return refusal(why, REASON_FILE_CHANGED, "it was modified after it was mapped");
    search->evidence = inode == INODE_SAME
                           ? "it is the inode that was mapped, and has not been modified since"
                           : "the hostname and kernel release match, and it has not been modified";
    judge_same_inode(search, held, history);
    /* Libraries that only call chains reach get no build-id, and a test would read all samples. */
    bool is_installed =
        inode == INODE_SAME && is_from_package(held, backing) && !history.was_overwritten;
    search->has_judged_inode = is_installed && predates_recording(host, held);
    if (!search->has_judged_inode)
        search->result.identity = is_installed && held->file->status.st_nlink > 1 ? IDENTITY_LINKED
                                  : inode == INODE_SAME ? IDENTITY_SAME_INODE
                                                        : IDENTITY_WEAK;
    return REASON_NONE;
}

static bool is_build_in_table(struct search_state *search, const struct held_file *held)
{
    const struct backing *backing = search->wanted->backing;
    struct build_id id = build_id_of_file(held->file);
    return build_id_matches(&id, &backing->build_id) &&
           !path_history_is_ambiguous(search->locator->history, backing->path);
}

static enum reason check_without_id(struct search_state *search, const struct held_file *held,
                                    struct candidate *candidate, struct error *why)
{
    enum reason verdict = check_build_id(search, held, candidate, why);
    if (verdict)
        return verdict;
    if ((candidate->origin == ORIGIN_SYMFS || search->wanted->attempt == ATTEMPT_UNPROVEN) &&
        is_build_in_table(search, held))
        return refusal(why, REASON_FILE_CHANGED, "it is the build that replaced the mapped file");
    if (candidate->origin != ORIGIN_SYMFS) {
        candidate->doubt = REASON_NO_BUILD_ID;
        verdict = check_unchanged(search, held, why);
        /* What was written after the recording is another build, however alike. */
        if (verdict != REASON_FILE_UNVERIFIABLE || search->wanted->attempt != ATTEMPT_UNPROVEN ||
            modification_time(held) > host_recording_end(&search->locator->host))
            return verdict;
        search->result.identity = IDENTITY_UNKNOWN;
        search->evidence = "the mapping and its samples fit its code";
        return REASON_NONE;
    }
    candidate->doubt = REASON_VOUCHED;
    search->evidence = "you placed it under --symfs";
    return REASON_NONE;
}

static enum reason check_trusted(struct search_state *search, const struct held_file *held,
                                 struct candidate *candidate, struct error *why)
{
    enum reason verdict = check_build_id(search, held, candidate, why);
    candidate->doubt = REASON_VOUCHED;
    search->evidence = "you vouched for it with --trust";
    return verdict;
}

/* In its container, or by the mapping itself, which outlasts the deletion of the file. */
static void try_through_process(struct search_state *search, const char *path, bool by_mapping)
{
    const struct backing *backing = search->wanted->backing;
    struct live_process process;
    uint64_t start;
    uint64_t end;
    if (!search_allows(search, ORIGIN_HOST) ||
        !host_process(&search->locator->host, backing->first_pid, &process) ||
        (!by_mapping && !process.has_own_root) || !host_still_maps(backing, &start, &end))
        return;
    const char *folder = search_format(search, "/proc/%" PRId32, backing->first_pid);
    if (by_mapping)
        search_try(search, ORIGIN_HOST, NULL,
                   search_format(search, "%s/map_files/%" PRIx64 "-%" PRIx64, folder, start, end));
    else
        search_try(search, ORIGIN_HOST, search_format(search, "%s/root", folder), path);
}

/* A copy is younger than the folder that was made for it. */
static bool was_linked_into_folder(const struct file *file)
{
    AUTO_FREE char *folder = folder_of(file->path);
    int64_t born = birth_time(file->path);
    return born && born < birth_time(folder);
}

/* Whether a file that perf saw at the path, and is not the mapped inode, came while recording. */
static bool arrived_while_recording(const struct search_state *search, const struct held_file *held)
{
    const struct host *host = &search->locator->host;
    return is_on_recorded_device(held, search->wanted->backing) && host_has_recorded_names(host) &&
           (is_during_recording(host, modification_time(held)) ||
            is_during_recording(host, birth_time(held->file->path)));
}

/* perf caches by a hard link where it can, which keeps the inode of a file that has since gone. */
static enum reason check_cached(struct search_state *search, const struct held_file *held,
                                struct candidate *candidate, struct error *why)
{
    const struct backing *backing = search->wanted->backing;
    enum reason verdict = check_build_id(search, held, candidate, why);
    if (verdict || !backing->build_id_from_table || search->has_judged_inode)
        return verdict;
    if (compare_inode(held, backing) == INODE_SAME)
        judge_same_inode(search, held, history_of(search, held));
    else if (backing->has_inode && was_linked_into_folder(held->file) &&
             arrived_while_recording(search, held))
        search->result.valid_from = INT64_MAX;
    return REASON_NONE;
}

/* A guest's programs are recorded only by perf inject --guest-data. */
static void try_in_guest(struct search_state *search, const char *path)
{
    const char *root = guest_root(search, search->wanted->backing->guest_pid);
    if (root)
        search_try(search, ORIGIN_SYMFS, root, path);
}

static void seek_by_id(struct search_state *search, const char *path)
{
    search->check = check_cached;
    search_try_cache(search, "elf");
    search->check = check_build_id;
    try_in_guest(search, path);
    search_try_roots(search, path);
    try_through_process(search, path, false);
    try_through_process(search, path, true);
    if (search->locator->symfs && strcmp(base_name(path), path + 1) != 0)
        search_try_symfs(search, base_name(path));
    search_download(search, DOWNLOAD_EXECUTABLE);
    if (!search_is_over(search))
        search->result.remedy = search_format(
            search,
            "get the file with build-id %s and run perf buildid-cache --add FILE, or put it at "
            "%s and give --symfs DIR; or run perfatlas pack where it was recorded",
            build_id_format(&search->id).hex,
            search_shell_word(search, search_format(search, "DIR%s", path)));
}

static void seek_without_id(struct search_state *search, const char *path)
{
    const struct backing *backing = search->wanted->backing;
    search->id = (struct build_id){0};
    search->result.identity = IDENTITY_WEAK;
    search->result.valid_from = search->result.surely_from = 0;
    search->check = check_without_id;
    try_in_guest(search, path);
    search_try_symfs(search, path);
    if (!backing->guest_pid) {
        try_through_process(search, path, false);
        search_try(search, ORIGIN_HOST, NULL, path);
        try_through_process(search, path, true);
    }
    if (locator_trusts(search->locator, backing->path) || locator_trusts(search->locator, path)) {
        search->check = check_trusted;
        search_try_symfs(search, path);
        try_through_process(search, path, false);
        search_try(search, ORIGIN_HOST, NULL, path);
    }
    if (search_is_over(search))
        return;
    const char *copy = search_shell_word(search, search_format(search, "DIR%s", path));
    enum reason failure = search->result.failure;
    search->result.remedy =
        failure == REASON_FILE_CHANGED || failure == REASON_FILE_UNVERIFIABLE
            ? search_format(search,
                            "if this is the build that ran, give --trust %s; otherwise put that "
                            "build at %s and give --symfs DIR",
                            search_shell_word(search, path), copy)
            : search_format(search, "put the build that ran at %s and give --symfs DIR", copy);
}

/* The file now at the path usually settles this, without a second pass over the recording. */
static bool was_replaced(struct search_state *search, const char *path)
{
    struct locator *locator = search->locator;
    const struct backing *backing = search->wanted->backing;
    if (locator->bundle)
        return search->packed_failure == REASON_FILE_CHANGED;
    const struct held_file *held = locator_hold(locator, path, ROLE_PROGRAM, NULL);
    struct build_id id = held ? build_id_of_file(held->file) : (struct build_id){0};
    if (held && build_id_matches(&id, &backing->build_id)) {
        enum inode_verdict inode = compare_inode(held, backing);
        bool is_here = host_has_recorded_names(&locator->host);
        bool has_number = held->file->status.st_ino == backing->inode;
        search->has_judged_inode = inode == INODE_SAME || (inode == INODE_UNKNOWN && is_here);
        if (search->has_judged_inode) {
            judge_same_inode(search, held, history_of(search, held));
            if (has_number)
                return false;
            search->result.identity = MAX(search->result.identity, IDENTITY_WEAK);
        } else if (is_here && arrived_while_recording(search, held)) {
            return true;
        } else if (is_here &&
                   birth_time(held->file->path) <= nanoseconds_of(locator->info->written)) {
            /* perf read this file, while the process had another: it ran in a container, say. */
            search->result.identity = IDENTITY_SUSPECT;
        }
    }
    return backing->has_inode && path_history_was_replaced(locator->history, backing);
}

/* Whether the recording's build-id for the path is that of the file that was mapped. */
static bool has_own_id(struct search_state *search, const char *path)
{
    const struct backing *backing = search->wanted->backing;
    if (!backing->build_id.size || !backing->build_id_from_table)
        return backing->build_id.size;
    search->result.identity = IDENTITY_WEAK;
    if (!backing->guest_pid && path_history_is_ambiguous(search->locator->history, backing->path)) {
        search_refuse(search, "the build-id table", REASON_FILE_UNVERIFIABLE,
                      "it has several build-ids for this path");
        return false;
    }
    if (search->wanted->attempt == ATTEMPT_UNPROVEN)
        return false;
    if (!search->wanted->attempt && !was_replaced(search, path))
        return true;
    search_refuse(search, "the build-id table", REASON_FILE_CHANGED,
                  "it describes the file that replaced this one while recording");
    return false;
}

void seek_program(struct search_state *search)
{
    const struct backing *backing = search->wanted->backing;
    size_t size = strlen(backing->path);
    if (ends_with(backing->path, DELETED_SUFFIX))
        size -= strlen(DELETED_SUFFIX);
    const char *path = arena_copy(&search->arena, backing->path, size);
    search->id = backing->build_id;
    if (size && has_own_id(search, path))
        seek_by_id(search, path);
    else
        seek_without_id(search, path);
}
