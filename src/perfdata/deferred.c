#include "perfdata/deferred.h"

#include "perfdata/sample.h"
#include "perfdata/side_band.h"

/* A thread may sleep in the kernel for ever. Past this much, a sample goes on as it is. */
enum { HELD_LIMIT = 128 << 20, COMPLETED_LIMIT = 2 * HELD_LIMIT, EXEC_SAMPLE_LIMIT = 4096 };

struct held_record {
    struct record record;
    struct held_record *previous;
    struct held_record *next;
    bool waits;
    /* Samples of the same thread that wait. */
    struct held_record *older;
    struct held_record *newer;
};

static size_t weight_of(const struct held_record *held)
{
    return sizeof *held + held->record.bytes.size;
}

static uint8_t *put_word(uint8_t *out, uint64_t value, bool big_endian)
{
    value = big_endian ? htobe64(value) : htole64(value);
    return mempcpy(out, &value, sizeof value);
}

/* Replaces the sample by a copy with `user` in place of the cookie. */
static void complete(struct record *sample, struct words chain, struct words user)
{
    const size_t word = sizeof(uint64_t);
    size_t before = (size_t)(chain.data - sample->bytes.data) - word;
    size_t after = sample->bytes.size - before - (1 + chain.count) * word;
    size_t size = sample->bytes.size - word + user.count * word;
    struct input_window *window = window_allocate(NULL, size);
    uint8_t *out = mempcpy(window->data, sample->bytes.data, before);
    out = put_word(out, chain.count - 1 + user.count, sample->big_endian);
    out = mempcpy(out, chain.data, (chain.count - 2) * word);
    out = put_word(out, CHAIN_USER, sample->big_endian);
    out = mempcpy(out, user.data, user.count * word);
    memcpy(out, chain.data + chain.count * word, after);
    record_unpin(sample);
    sample->bytes = (struct span){window->data, size};
    sample->chunk = &window->chunk;
}

/* The thread has left the kernel, or has ended: its samples get `user` or nothing. */
static void release_thread(struct deferred *deferred, int32_t tid, uint64_t cookie,
                           struct words user)
{
    if (table_get(&deferred->in_exec, (uint32_t)tid))
        table_remove(&deferred->in_exec, (uint32_t)tid);
    struct held_record *held = table_get(&deferred->waiting, (uint32_t)tid);
    if (held)
        table_remove(&deferred->waiting, (uint32_t)tid);
    for (; held; held = held->older) {
        held->waits = false;
        struct words chain = sample_unfinished_chain(&held->record);
        if (user.count && word_at(chain, chain.count - 1) == cookie &&
            deferred->weight < COMPLETED_LIMIT) {
            deferred->weight -= weight_of(held);
            complete(&held->record, chain, user);
            deferred->weight += weight_of(held);
        }
    }
}

/*
 * The chain of a sample inside execve is taken once the new program is mapped, so those mappings go
 * before the sample. The process has no other thread then. NULL: the record goes last.
 */
static struct held_record *first_to_follow(const struct deferred *deferred,
                                           const struct record *record)
{
    if ((record->type != RECORD_MMAP && record->type != RECORD_MMAP2) ||
        !table_get(&deferred->in_exec, (uint32_t)record->tid))
        return NULL;
    struct held_record *sample = table_get(&deferred->waiting, (uint32_t)record->tid);
    for (size_t i = 0; sample && sample->older && i < EXEC_SAMPLE_LIMIT; i++)
        sample = sample->older;
    return sample;
}

static void insert_before(struct deferred *deferred, struct held_record *held,
                          struct held_record *next)
{
    held->next = next;
    held->previous = next ? next->previous : deferred->last;
    *(held->previous ? &held->previous->next : &deferred->first) = held;
    *(next ? &next->previous : &deferred->last) = held;
}

void deferred_push(struct deferred *deferred, const struct record *record)
{
    struct held_record *held = NEW(struct held_record);
    held->record = *record;
    insert_before(deferred, held, first_to_follow(deferred, record));
    deferred->weight += weight_of(held);

    struct task_record task;
    if (record->type == RECORD_SAMPLE && sample_unfinished_chain(record).count) {
        held->waits = true;
        held->older = table_get(&deferred->waiting, (uint32_t)record->tid);
        if (held->older)
            held->older->newer = held;
        table_put(&deferred->waiting, (uint32_t)record->tid, held);
    } else if (record->type == RECORD_CALLCHAIN_DEFERRED) {
        struct reader body = record_body(record);
        uint64_t cookie = read_u64(&body);
        struct words user = read_words(&body, read_u64(&body));
        release_thread(deferred, record->tid, cookie, user);
    } else if (record->type == RECORD_EXIT && task_parse(record, &task)) {
        release_thread(deferred, task.tid, 0, (struct words){0});
    } else if (record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC) {
        /* The old program's frames are gone, and the new one's did not make that call. */
        release_thread(deferred, record->tid, 0, (struct words){0});
        table_put(&deferred->in_exec, (uint32_t)record->tid, deferred);
    }
}

bool deferred_pop(struct deferred *deferred, bool at_end, struct record *record)
{
    struct held_record *held = deferred->first;
    if (!held || (held->waits && !at_end && deferred->weight < HELD_LIMIT))
        return false;
    if (held->waits && held->newer)
        held->newer->older = NULL;
    else if (held->waits)
        table_remove(&deferred->waiting, (uint32_t)held->record.tid);
    deferred->first = held->next;
    *(held->next ? &held->next->previous : &deferred->last) = NULL;
    deferred->weight -= weight_of(held);
    *record = held->record;
    free(held);
    return true;
}

void deferred_free(struct deferred *deferred)
{
    for (struct record record; deferred_pop(deferred, true, &record);)
        record_unpin(&record);
    table_free(&deferred->waiting);
    table_free(&deferred->in_exec);
    *deferred = (struct deferred){0};
}
