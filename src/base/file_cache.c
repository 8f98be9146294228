#include "base/file_cache.h"

#include "base/lock.h"
#include "base/memory.h"
#include "base/table.h"

enum { RECORDINGS_KEPT = 2, HASHED_BYTES = 1024 };

struct entry {
    struct parse_request request; /* which holds its files; without the context */
    size_t users;
    uint64_t last_used; /* the number of a recording */
    struct lock lock;   /* for parsing */
    void *parsed;
};

static struct {
    _Atomic uint64_t recording;
    struct lock lock;
    struct table by_contents;
    struct table by_parsed;
} cache;

bool file_cache_is_on(void)
{
    return cache.recording;
}

static void drop(struct entry *entry)
{
    if (entry->parsed) {
        table_remove(&cache.by_parsed, (uintptr_t)entry->parsed);
        entry->request.destroy(entry->parsed);
    }
    file_close((struct file *)entry->request.files[0]);
    file_close((struct file *)entry->request.files[1]);
    free(entry);
}

void file_cache_start_recording(void)
{
    LOCKED(&cache.lock);
    struct table kept = {0};
    struct entry *entry;
    for (size_t at = 0; (entry = table_next(&cache.by_contents, &at));) {
        if (entry->users || entry->last_used + RECORDINGS_KEPT > cache.recording)
            table_add(&kept, table_key_before(&cache.by_contents, at), entry);
        else
            drop(entry);
    }
    table_free(&cache.by_contents);
    cache.by_contents = kept;
    cache.recording++;
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool has_same_contents(const struct file *a, const struct file *b)
{
    if (!a || !b || a->bytes.size != b->bytes.size)
        return a == b;
    /* A mapping shows what was written since it was parsed, so its bytes would always be equal. */
    if (a->storage == FILE_MAPPED && b->storage == FILE_MAPPED &&
        a->status.st_dev == b->status.st_dev && a->status.st_ino == b->status.st_ino)
        return is_same_time(a->status.st_ctim, b->status.st_ctim);
    return memcmp(a->bytes.data, b->bytes.data, a->bytes.size) == 0;
}

static bool answers(const void *value, const void *wanted)
{
    const struct parse_request *a = &((const struct entry *)value)->request;
    const struct parse_request *b = wanted;
    return a->parse == b->parse && a->variant == b->variant &&
           has_same_contents(a->files[0], b->files[0]) &&
           has_same_contents(a->files[1], b->files[1]);
}

static struct entry *use_entry(const struct parse_request *request)
{
    struct span bytes = request->files[0]->bytes;
    uint64_t hash = hash_mix(hash_bytes(bytes.data, MIN(bytes.size, HASHED_BYTES)), bytes.size);
    LOCKED(&cache.lock);
    struct entry *entry = table_find(&cache.by_contents, hash, answers, request);
    if (!entry) {
        entry = NEW(struct entry);
        entry->request =
            (struct parse_request){request->parse,
                                   request->destroy,
                                   {file_hold(request->files[0]), file_hold(request->files[1])},
                                   request->variant};
        table_add(&cache.by_contents, hash, entry);
    }
    entry->users++;
    entry->last_used = cache.recording;
    return entry;
}

static bool can_share(const struct file *file)
{
    return !file || (file->bytes.size && (file->storage != FILE_BORROWED || file->whole));
}

void *file_cache_parse(const struct parse_request *request)
{
    if (!file_cache_is_on() || !can_share(request->files[0]) || !can_share(request->files[1]))
        return request->parse(request->files, request->context);
    struct entry *entry = use_entry(request);
    LOCKED(&entry->lock);
    /* After a failure each caller tries again, and so gets its own message. */
    if (!entry->parsed)
        entry->parsed = request->parse(entry->request.files, request->context);
    lock_take(&cache.lock);
    if (entry->parsed)
        table_put(&cache.by_parsed, (uintptr_t)entry->parsed, entry);
    else
        entry->users--;
    lock_drop(&cache.lock);
    return entry->parsed;
}

static bool end_use(const void *parsed)
{
    LOCKED(&cache.lock);
    struct entry *entry = table_get(&cache.by_parsed, (uintptr_t)parsed);
    if (entry)
        entry->users--;
    return entry;
}

void file_cache_release(void *parsed, void (*destroy)(void *parsed))
{
    if (parsed && !(file_cache_is_on() && end_use(parsed)))
        destroy(parsed);
}
