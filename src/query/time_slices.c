#include "query/time_slices.h"

#include <assert.h>

enum {
    MOST_SLICES = 4096,
    /* Too many cells leave at least half as many slices as this. */
    FEW_SLICES = 64,
    MOST_CELLS = 1200000,
    BUFFER_CELLS = 1024,
    FIRST_MERGE = 32768,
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
void time_slices_finish(struct time_slices *slices)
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
    interner_free(&slices->keys);
    array_free(&slices->cells);
}

void slice_buffer_flush(struct slice_buffer *buffer)
{
    struct time_slices *slices = buffer->slices;
    if (!buffer->cells.count)
        return;
    LOCKED(&slices->lock);
    array_each (cell, &buffer->cells) {
        if (cell->time && (!slices->first_time || cell->time < slices->first_time))
            slices->first_time = cell->time;
        slices->last_time = MAX(slices->last_time, cell->time);
        array_push(&slices->cells, *cell);
    }
    buffer->cells.count = 0;
    if (slices->cells.count >= 2 * slices->merged_count + FIRST_MERGE)
        time_slices_finish(slices);
}

void slice_buffer_free(struct slice_buffer *buffer)
{
    array_free(&buffer->cells);
}

static const struct slice_key *intern_key(struct slice_buffer *buffer, const struct slice_key *key)
{
    return intern(&buffer->slices->keys, key, sizeof *key, sizeof *key);
}

void slice_buffer_add(struct slice_buffer *buffer, const struct profile_entry *entry,
                      size_t value_count, const struct named_sample *sample)
{
    assert(value_count <= SLICE_KEY_VALUES);
    struct slice_key key = {entry->event, entry->thread, entry->stack};
    memcpy(key.values, entry->values, value_count * sizeof *key.values);
    /* perf makes up the times of the totals that it writes at the end of --off-cpu. */
    uint64_t time = sample->fields.event->is_off_cpu ? 0 : sample->fields.time;
    array_push(&buffer->cells,
               (struct slice_cell){intern_key(buffer, &key), time, entry->weight.period, 1});
    if (buffer->cells.count >= BUFFER_CELLS)
        slice_buffer_flush(buffer);
}
