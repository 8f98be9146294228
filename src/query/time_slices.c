#include "query/time_slices.h"

#include <assert.h>

enum {
    MOST_SLICES = 4096,
    /* Too many cells leave at least half as many slices as this. */
    FEW_SLICES = 64,
    MOST_CELLS = 2000000,
    BUFFER_CELLS = 1024,
    FIRST_MERGE = 131072,
    PREFETCH_DISTANCE = 16,
};

static uint64_t hash_of(const struct time_slices *slices, const struct slice_cell *cell)
{
    return hash_mix((uintptr_t)cell->key, slice_number(slices, cell->time));
}

static void add_cell(struct slice_cell *sum, const struct slice_cell *more)
{
    sum->period = sum->key->subject == SLICE_SAMPLES ? saturating_sum(sum->period, more->period)
                                                     : sum->period + more->period;
    sum->samples += more->samples;
    sum->opened += more->opened;
}

static void merge_cells(struct time_slices *slices)
{
    size_t capacity = 1;
    while (capacity < 2 * slices->cells.count)
        capacity *= 2;
    AUTO_FREE uint32_t *slots = memory_new(capacity, sizeof *slots); /* a cell's number, from 1 */
    struct slice_cell *kept = slices->cells.items;
    uint32_t count = 0;
    array_each (cell, &slices->cells) {
        prefetch(&slots[hash_of(slices, array_ahead(&slices->cells, cell, PREFETCH_DISTANCE)) &
                        (capacity - 1)]);
        uint64_t slice = slice_number(slices, cell->time);
        size_t slot = hash_of(slices, cell) & (capacity - 1);
        while (slots[slot] && (kept[slots[slot] - 1].key != cell->key ||
                               slice_number(slices, kept[slots[slot] - 1].time) != slice))
            slot = (slot + 1) & (capacity - 1);
        if (slots[slot]) {
            add_cell(&kept[slots[slot] - 1], cell);
        } else {
            kept[count++] = *cell;
            slots[slot] = count;
        }
    }
    slices->cells.count = slices->merged_count = count;
}

/* More samples never undo a reason to double, which is why their order cannot matter. */
static void fit_cells(struct time_slices *slices)
{
    while (slice_number(slices, slices->last_time) > MOST_SLICES)
        slices->doublings++;
    merge_cells(slices);
    while (slices->cells.count > MOST_CELLS &&
           slice_number(slices, slices->last_time) > FEW_SLICES) {
        slices->doublings++;
        merge_cells(slices);
    }
}

void time_slices_free(struct time_slices *slices)
{
    long_waits_free(&slices->long_waits);
    array_free(&slices->lives);
    interner_free(&slices->keys);
    array_free(&slices->cells);
}

static void flush_cells(struct slice_buffer *buffer)
{
    struct time_slices *slices = buffer->slices;
    LOCKED(&slices->lock);
    array_each (cell, &buffer->cells) {
        if (cell->time && (!slices->first_time || cell->time < slices->first_time))
            slices->first_time = cell->time;
        slices->last_time = MAX(slices->last_time, cell->time);
        array_push(&slices->cells, *cell);
    }
    buffer->cells.count = 0;
    if (slices->cells.count >= 2 * slices->merged_count + FIRST_MERGE)
        fit_cells(slices);
}

static inline void extend_life(life_list *lives, struct thread_life more)
{
    struct thread_life *life = array_at(lives, interned_id(more.thread));
    if (life->thread)
        more = (struct thread_life){more.thread, MIN(more.start, life->start),
                                    MAX(more.end, life->end)};
    *life = more;
}

void slice_buffer_flush(struct slice_buffer *buffer)
{
    struct time_slices *slices = buffer->slices;
    if (!slices)
        return;
    flush_cells(buffer);
    LOCKED(&slices->lock);
    slices->has_states |= buffer->has_states;
    array_each (life, &buffer->lives)
        if (life->thread)
            extend_life(&slices->lives, *life);
}

void slice_buffer_free(struct slice_buffer *buffer)
{
    waker_namer_free(&buffer->namer);
    array_free(&buffer->lives);
    array_free(&buffer->cells);
}

static const struct slice_key *intern_key(struct slice_buffer *buffer, const struct slice_key *key)
{
    return intern(&buffer->slices->keys, key, sizeof *key, sizeof *key);
}

static void add_stretch(struct slice_buffer *buffer, const struct slice_key *key, uint64_t start,
                        uint64_t end)
{
    /* A time of 0 stands for none. */
    array_push(&buffer->cells, (struct slice_cell){key, MAX(start, 1U), -start, 1, 1});
    array_push(&buffer->cells, (struct slice_cell){key, end, end, 0, -1});
}

/* Threads that are counted as one have no one state. */
static void add_state(struct slice_buffer *buffer, const struct profile_thread *thread,
                      enum slice_subject state, uint64_t start, uint64_t end)
{
    struct slice_key key = {.thread = thread, .subject = state};
    if (start < end && thread->task.tid != -1)
        add_stretch(buffer, intern_key(buffer, &key), start, end);
}

static void add_wait(struct slice_buffer *buffer, const struct slice_key *key,
                     const struct named_sample *sample)
{
    struct time_slices *slices = buffer->slices;
    const struct wait *wait = sample->wait;
    add_stretch(buffer, key, wait->start, wait->end);
    if (!same_string(key->event->name, slices->wait_event))
        return;
    long_waits_add(&slices->long_waits, key, sample, &buffer->namer);
    if (!slices->has_all_waits)
        return;
    uint64_t ready = wait->end - wait->runnable;
    add_state(buffer, key->thread, wait->state == WAIT_UNKNOWN ? SLICE_UNKNOWN : SLICE_BLOCKED,
              wait->start, ready);
    add_state(buffer, key->thread, SLICE_RUNNABLE, ready, wait->end);
    buffer->has_states = true;
}

void slice_buffer_add(struct slice_buffer *buffer, const struct profile_entry *entry,
                      size_t value_count, const struct named_sample *sample)
{
    assert(value_count <= SLICE_KEY_VALUES);
    const struct wait *wait = sample->wait;
    struct slice_key model = {entry->event, entry->thread, entry->stack,
                              wait ? SLICE_WAITS : SLICE_SAMPLES};
    memcpy(model.values, entry->values, value_count * sizeof *model.values);
    const struct slice_key *key = intern_key(buffer, &model);
    /* perf makes up the times of the totals that it writes at the end of --off-cpu. */
    uint64_t time = wait ? wait->end : sample->fields.event->is_off_cpu ? 0 : sample->fields.time;
    if (wait && time)
        add_wait(buffer, key, sample);
    else
        array_push(&buffer->cells, (struct slice_cell){key, time, entry->weight.period, 1});
    if (time)
        extend_life(&buffer->lives,
                    (struct thread_life){entry->thread, wait ? wait->start : time, time});
    if (buffer->cells.count >= BUFFER_CELLS)
        flush_cells(buffer);
}

void time_slices_finish(struct time_slices *slices)
{
    struct slice_buffer buffer = {slices};
    array_each (life, &slices->lives)
        if (life->thread && slices->has_states)
            add_state(&buffer, life->thread, SLICE_ALIVE, life->start, life->end);
    flush_cells(&buffer);
    slice_buffer_free(&buffer);
    fit_cells(slices);
    long_waits_finish(&slices->long_waits);
}
