#include "locate/path_history.h"

#include "base/lines.h"
#include "base/once.h"
#include "locate/host.h"
#include "locate/locate.h"
#include "perfdata/side_band.h"

/* A path on one device. */
struct slot {
    uint64_t newest_arrival; /* the latest time at which a file was first mapped from it */
};

/* One file that was mapped from a slot. */
struct mapped_file {
    uint64_t generation;
    uint64_t last_mapped;
};

/* Tables are keyed by 64-bit hashes alone. */
struct path_history {
    struct locator *locator;
    const struct recording_info *info;

    struct once table_once;
    struct table ambiguous;

    struct once scan_once;
    struct arena arena;
    struct table slots;
    struct table files;
    uint64_t first_time;
    uint64_t last_time;

    struct once losses_once;
    enum identity of_unloadable;
};

struct path_history *path_history_create(struct locator *locator, const struct recording_info *info)
{
    struct path_history *history = NEW(struct path_history);
    history->locator = locator;
    history->info = info;
    return history;
}

void path_history_destroy(struct path_history *history)
{
    if (!history)
        return;
    table_free(&history->ambiguous);
    table_free(&history->slots);
    table_free(&history->files);
    arena_free(&history->arena);
    free(history);
}

static void read_table(struct path_history *history)
{
    struct table first = {0};
    for (size_t i = 0; i < history->info->build_ids.count; i++) {
        struct recorded_build_id *entry = &history->info->build_ids.items[i];
        if (entry->mode == MODE_GUEST_USER || entry->mode == MODE_GUEST_KERNEL || !entry->id.size)
            continue;
        uint64_t key = hash_string(entry->path);
        const struct recorded_build_id *earlier = table_get(&first, key);
        if (!earlier)
            table_put(&first, key, entry);
        else if (!build_id_matches(&earlier->id, &entry->id))
            table_put(&history->ambiguous, key, entry);
    }
    table_free(&first);
}

bool path_history_is_ambiguous(struct path_history *history, const char *path)
{
    if (once_begin(&history->table_once)) {
        read_table(history);
        once_end(&history->table_once);
    }
    return table_get(&history->ambiguous, hash_string(path));
}

static uint64_t slot_key(struct span path, uint32_t major, uint32_t minor)
{
    return hash_mix(hash_bytes(path.data, path.size), (uint64_t)major << 32 | minor);
}

static uint64_t file_key(uint64_t slot, uint64_t inode, uint64_t generation)
{
    return hash_mix(hash_mix(slot, inode), generation);
}

static void note_mapping(struct path_history *history, const struct mmap_record *mmap,
                         uint64_t time)
{
    uint64_t slot_id = slot_key(mmap->path, mmap->major, mmap->minor);
    uint64_t key = file_key(slot_id, mmap->inode, mmap->generation);
    struct mapped_file *file = table_get(&history->files, key);
    if (!file) {
        /* Mappings from before the recording are listed without their generation. */
        file = table_get(&history->files, file_key(slot_id, mmap->inode, 0));
        if (!file || file->generation) {
            file = ARENA_NEW(&history->arena, struct mapped_file);
            struct slot *slot = table_get(&history->slots, slot_id);
            slot = slot ? slot : ARENA_NEW(&history->arena, struct slot);
            slot->newest_arrival = MAX(slot->newest_arrival, time);
            table_put(&history->slots, slot_id, slot);
        }
        file->generation = mmap->generation;
        table_put(&history->files, key, file);
    }
    file->last_mapped = MAX(file->last_mapped, time);
}

/* Only the command line tells of -C. What follows "--" is the workload's. */
static bool chooses_cpus(const struct recording *recording)
{
    struct reader reader = reader_of(recording_feature(recording, FEATURE_CMDLINE),
                                     recording_info(recording)->big_endian);
    for (uint32_t count = read_u32(&reader); count && !reader.failed; count--) {
        struct span word = read_feature_string(&reader);
        if (span_is(word, "--"))
            break;
        bool has_letters = word.size > 1 && word.data[0] == '-' && word.data[1] != '-';
        if (has_letters ? memchr(word.data, 'C', word.size) != NULL
                        : word.size >= 5 && !memcmp(word.data, "--cpu", 5))
            return true;
    }
    return false;
}

/* With -t and --per-thread, no event is inherited by new threads. */
static bool follows_new_threads(const struct recording *recording)
{
    for (size_t i = 0; i < recording_event_count(recording); i++)
        if (recording_event(recording, i)->attr.flags & ATTR_INHERIT)
            return true;
    return false;
}

static void scan_once(struct path_history *history)
{
    if (!once_begin(&history->scan_once))
        return;
    struct recording *recording = locator_reopen_recording(history->locator, 1U << RECORD_SAMPLE);
    struct record record;
    struct mmap_record mmap;
    struct error error;
    while (recording && recording_next(recording, &record, &error) == READ_RECORD) {
        if (record.type == RECORD_MMAP2 && mmap_parse(&record, &mmap) && mmap.has_inode)
            note_mapping(history, &mmap, record.time);
        if (!history->first_time)
            history->first_time = record.time;
        history->last_time = MAX(history->last_time, record.time);
    }
    recording_close(recording);
    once_end(&history->scan_once);
}

static enum identity judge_losses(struct recording *recording)
{
    recording_skip_rest(recording, NULL);
    if (recording_record_count(recording, RECORD_LOST))
        return IDENTITY_SUSPECT;
    /* Only some threads or CPUs may have been recorded, while others could map files. */
    bool is_partial = chooses_cpus(recording) || !follows_new_threads(recording) ||
                      recording_progress(recording).lost_samples;
    for (size_t i = 0; i < recording_event_count(recording); i++)
        is_partial |= (recording_event(recording, i)->attr.flags & ATTR_WRITE_BACKWARD) != 0;
    return is_partial ? IDENTITY_WEAK : IDENTITY_PROVEN;
}

bool path_history_was_replaced(struct path_history *history, const struct backing *backing)
{
    scan_once(history);
    uint64_t slot_id = slot_key(span_of_string(backing->path), backing->major, backing->minor);
    const struct slot *slot = table_get(&history->slots, slot_id);
    const struct mapped_file *file =
        table_get(&history->files, file_key(slot_id, backing->inode, backing->generation));
    /* Files that are mapped in turn live side by side, under different roots. */
    return slot && file && slot->newest_arrival > file->last_mapped;
}

/* One process's use of a file. */
struct run {
    uint64_t mapped;
    uint64_t ended; /* or 0 */
};

uint64_t path_history_mapped_since(struct path_history *history, const struct backing *backing,
                                   uint64_t time)
{
    struct recording *recording = locator_reopen_recording(history->locator, 1U << RECORD_SAMPLE);
    if (!recording)
        return time;
    AUTO(arena_free) struct arena arena = {0};
    AUTO(table_free) struct table runs = {0}; /* by pid */
    uint64_t last_exec = 0;
    struct record record;
    struct mmap_record mmap;
    struct error error;
    enum read_result result;
    while ((result = recording_next(recording, &record, &error)) == READ_RECORD &&
           record.time <= time) {
        struct run *run = table_get(&runs, (uint32_t)record.pid);
        bool is_exec = record.type == RECORD_COMM && record.misc & MISC_COMM_EXEC;
        last_exec = is_exec ? record.time : last_exec;
        if (record.type == RECORD_MMAP2 && mmap_parse(&record, &mmap) && mmap.has_inode &&
            mmap.inode == backing->inode && span_is(mmap.path, backing->path))
            table_put(&runs, (uint32_t)record.pid, ARENA_CLONE(&arena, &(struct run){record.time}));
        else if (run && !run->ended &&
                 (is_exec || (record.type == RECORD_EXIT && record.pid == record.tid)))
            run->ended = record.time;
        else if (record.type == RECORD_LOST)
            table_free(&runs);
    }
    recording_close(recording);
    const struct run *run;
    for (size_t at = 0; (run = table_next(&runs, &at));)
        if (!run->ended || (result == READ_END && last_exec < run->ended &&
                            history->info->last_sample_time <= run->ended + LONGEST_TICK))
            time = MIN(time, run->mapped);
    return time;
}

uint64_t path_history_first_time(struct path_history *history)
{
    scan_once(history);
    return history->first_time;
}

uint64_t path_history_last_time(struct path_history *history)
{
    scan_once(history);
    return history->last_time;
}

/* A pass of its own, since it is needed far more often, and is quick. */
enum identity path_history_identity_of_unloadable(struct path_history *history)
{
    if (once_begin(&history->losses_once)) {
        struct recording *recording = locator_reopen_recording(
            history->locator, ~(1U << RECORD_LOST | 1U << RECORD_LOST_SAMPLES));
        history->of_unloadable = recording ? judge_losses(recording) : IDENTITY_PROVEN;
        recording_close(recording);
        once_end(&history->losses_once);
    }
    return history->of_unloadable;
}
