#include "locate/path_history.h"

#include "base/lines.h"
#include "perfdata/side_band.h"

#include <sys/stat.h>

/* A path on one device. */
struct slot {
    uint64_t newest_arrival; /* the latest time at which a file was first mapped from it */
};

/* One file that was mapped from a slot. */
struct tenant {
    uint64_t generation;
    uint64_t last_mapped;
};

/* Tables are keyed by 64-bit hashes alone. */
struct path_history {
    const struct recording_info *info;

    struct lock table_lock;
    bool has_read_table;
    struct table ambiguous;

    struct lock scan_lock;
    bool has_scanned;
    struct arena arena;
    struct table slots;
    struct table tenants;
    struct table exits; /* the time, by pid */
    uint64_t last_exit;
};

struct path_history *path_history_create(const struct recording_info *info)
{
    struct path_history *history = NEW(struct path_history);
    history->info = info;
    return history;
}

void path_history_destroy(struct path_history *history)
{
    if (!history)
        return;
    table_free(&history->ambiguous);
    table_free(&history->slots);
    table_free(&history->tenants);
    table_free(&history->exits);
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
    LOCKED(&history->table_lock);
    if (!history->has_read_table)
        read_table(history);
    history->has_read_table = true;
    return table_get(&history->ambiguous, hash_string(path));
}

static uint64_t slot_key(struct span path, uint32_t major, uint32_t minor)
{
    return hash_mix(hash_bytes(path.data, path.size), (uint64_t)major << 32 | minor);
}

static uint64_t tenant_key(uint64_t slot, uint64_t inode, uint64_t generation)
{
    return hash_mix(hash_mix(slot, inode), generation);
}

static void note_mapping(struct path_history *history, const struct mmap_record *mmap,
                         uint64_t time)
{
    uint64_t slot_id = slot_key(mmap->path, mmap->major, mmap->minor);
    uint64_t key = tenant_key(slot_id, mmap->inode, mmap->generation);
    struct tenant *tenant = table_get(&history->tenants, key);
    if (!tenant) {
        /* Mappings from before the recording are listed without their generation. */
        tenant = table_get(&history->tenants, tenant_key(slot_id, mmap->inode, 0));
        if (!tenant || tenant->generation) {
            tenant = ARENA_NEW(&history->arena, struct tenant);
            struct slot *slot = table_get(&history->slots, slot_id);
            slot = slot ? slot : ARENA_NEW(&history->arena, struct slot);
            slot->newest_arrival = MAX(slot->newest_arrival, time);
            table_put(&history->slots, slot_id, slot);
        }
        tenant->generation = mmap->generation;
        table_put(&history->tenants, key, tenant);
    }
    tenant->last_mapped = MAX(tenant->last_mapped, time);
}

static void note_exit(struct path_history *history, const struct record *record)
{
    struct task_record task;
    if (!task_parse(record, &task) || task.pid != task.tid)
        return;
    uint64_t *time = ARENA_NEW(&history->arena, uint64_t);
    *time = record->time;
    table_put(&history->exits, (uint32_t)task.pid, time);
    history->last_exit = MAX(history->last_exit, *time);
}

static void scan_once(struct path_history *history)
{
    if (history->has_scanned)
        return;
    history->has_scanned = true;
    struct stat status;
    const struct recording_info *info = history->info;
    if (info->is_pipe || stat(info->path, &status) ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return;
    struct error error;
    struct recording *recording =
        recording_open(info->path, &(struct recording_options){.side_band_only = true}, &error);
    if (!recording)
        return;
    struct record record;
    struct mmap_record mmap;
    while (recording_next(recording, &record, &error) == READ_RECORD)
        if (record.type == RECORD_MMAP2 && mmap_parse(&record, &mmap) && mmap.has_inode)
            note_mapping(history, &mmap, record.time);
        else if (record.type == RECORD_EXIT)
            note_exit(history, &record);
    recording_close(recording);
}

bool path_history_was_replaced(struct path_history *history, const struct backing *backing)
{
    LOCKED(&history->scan_lock);
    scan_once(history);
    uint64_t slot_id = slot_key(span_of_string(backing->path), backing->major, backing->minor);
    const struct slot *slot = table_get(&history->slots, slot_id);
    const struct tenant *tenant =
        table_get(&history->tenants, tenant_key(slot_id, backing->inode, backing->generation));
    /* Files that are mapped in turn live side by side, under different roots. */
    return slot && tenant && slot->newest_arrival > tenant->last_mapped;
}

bool path_history_was_idle(struct path_history *history, const struct backing *backing,
                           uint64_t earliest, uint64_t latest)
{
    LOCKED(&history->scan_lock);
    scan_once(history);
    const uint64_t *ended = table_get(&history->exits, (uint32_t)backing->first_pid);
    return ended && *ended <= latest && *ended < history->last_exit &&
           earliest <= history->last_exit;
}
