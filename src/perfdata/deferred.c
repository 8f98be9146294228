#include "perfdata/deferred.h"

#include "perfdata/sample.h"
#include "perfdata/side_band.h"

/* A thread may sleep in the kernel for ever. Past this much, a sample goes on as it is. */
enum { HELD_LIMIT = 128 << 20, COMPLETED_LIMIT = 2 * HELD_LIMIT };

struct held_record {
    struct record record;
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
    struct window *window = window_allocate(NULL, size);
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

void deferred_push(struct deferred *deferred, const struct record *record)
{
    struct held_record *held = NEW(struct held_record);
    held->record = *record;
    *(deferred->first ? &deferred->last->next : &deferred->first) = held;
    deferred->last = held;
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
    *deferred = (struct deferred){0};
}
