/* The samples and the waits, as page/cells.js and page/waits.js read them. */
#include "base/sort.h"
#include "output/flame/page_data.h"

struct page_cell {
    uint32_t list; /* an event's index, or a state after those */
    uint32_t thread;
    uint32_t slice;
    uint32_t node;
    struct weight weight; /* a stretch's period is what it has in this slice, and may be negative */
    int32_t opened;
    bool is_stretch;
};

typedef ARRAY(struct page_cell) page_cell_list;

struct packer {
    struct text numbers;
    size_t count;
    struct page_cell last;
};

static void pack_signed(struct text *list, uint64_t number)
{
    page_pack(list, number >> 63 ? -number << 1 | 1 : number << 1);
}

static bool repeats_period(struct weight weight, struct weight last)
{
    return last.samples && last.period % last.samples == 0 && weight.period % weight.samples == 0 &&
           weight.period / weight.samples == last.period / last.samples;
}

static void pack_cell(struct packer *packer, const struct page_cell *cell, bool has_stretches)
{
    struct text *out = &packer->numbers;
    const struct page_cell *last = &packer->last;
    uint32_t slice_step = cell->slice - (cell->thread == last->thread ? last->slice : 0);
    page_pack(out, cell->thread - last->thread);
    page_pack(out, slice_step);
    page_pack(out, cell->node - (cell->thread == last->thread && !slice_step ? last->node : 0));
    page_pack(out, cell->weight.samples);
    if (has_stretches) {
        pack_signed(out, cell->weight.period);
        pack_signed(out, (uint64_t)(int64_t)cell->opened);
    } else {
        bool repeats = repeats_period(cell->weight, last->weight);
        page_pack(out, repeats ? 0 : saturating_sum(cell->weight.period, 1));
    }
    packer->last = *cell;
    packer->count++;
}

/* Cells whose stacks have the same functions become one. */
static json_t *list_json(const struct page_cell *cells, const struct keyed *order, size_t count,
                         bool has_stretches)
{
    struct packer packer = {0};
    for (size_t i = 0; i < count;) {
        prefetch(&cells[order[MIN(i + 16, count - 1)].index]);
        struct page_cell sum = cells[order[i].index];
        while (++i < count) {
            const struct page_cell *next = &cells[order[i].index];
            if (next->thread != sum.thread || next->slice != sum.slice || next->node != sum.node)
                break;
            uint64_t wrapped = sum.weight.period + next->weight.period;
            weight_add(&sum.weight, next->weight);
            sum.weight.period = has_stretches ? wrapped : sum.weight.period;
            sum.opened += next->opened;
        }
        pack_cell(&packer, &sum, has_stretches);
    }
    json_t *list =
        json_pack("{so sb so}", "count", json_count(packer.count), "hasStretches", has_stretches,
                  "numbers", json_string_nocheck(text_string(&packer.numbers)));
    text_free(&packer.numbers);
    return list;
}

/* Frees the cells. */
static json_t *lists_json(page_cell_list *cells, size_t list_count)
{
    AUTO_FREE struct keyed *order = memory_resize(NULL, cells->count, sizeof *order);
    AUTO_FREE bool *has_stretches = memory_new(list_count, sizeof *has_stretches);
    for (size_t i = 0; i < cells->count; i++) {
        const struct page_cell *cell = &cells->items[i];
        order[i] = (struct keyed){(uint64_t)cell->slice << 32 | cell->node, i};
        has_stretches[cell->list] |= cell->is_stretch;
    }
    sort_by_key(order, cells->count);
    for (size_t i = 0; i < cells->count; i++) {
        const struct page_cell *cell = &cells->items[order[i].index];
        order[i].key = (uint64_t)cell->list << 32 | cell->thread;
    }
    sort_by_key(order, cells->count);
    json_t *lists = json_new_array();
    for (size_t list = 0, first = 0, end = 0; list < list_count; list++, first = end) {
        while (end < cells->count && order[end].key >> 32 == list)
            end++;
        json_append(lists,
                    list_json(cells->items, order + first, end - first, has_stretches[list]));
    }
    array_free(cells);
    return lists;
}

json_t *page_cells(const struct flame *flame)
{
    const struct time_slices *slices = flame->profile->options.slices;
    size_t event_count = flame->profile->events.count;
    page_cell_list cells = {0};
    array_reserve(&cells, slices->cells.count);
    array_each (cell, &slices->cells) {
        prefetch(array_ahead(&slices->cells, cell, 16)->key);
        const struct slice_key *key = cell->key;
        uint64_t slice = slice_number(slices, cell->time);
        struct page_cell made = {
            key->event ? key->event->index : (uint32_t)(event_count + key->subject - SLICE_ALIVE),
            key->thread->index,
            (uint32_t)slice,
            flame->key_nodes[interned_id(key)],
            {cell->samples, cell->period},
            cell->opened,
            key->subject != SLICE_SAMPLES,
        };
        if (cell->opened)
            made.weight.period += (uint64_t)(int64_t)cell->opened * slice_end(slices, slice);
        array_push(&cells, made);
    }
    return lists_json(&cells, event_count + SLICE_SUBJECT_COUNT - SLICE_ALIVE);
}

json_t *page_base_cells(const struct flame *flame)
{
    page_cell_list cells = {0};
    for (size_t i = 0; i < flame->base->entries.count; i++) {
        const struct profile_entry *entry = flame->base->entries.items[i];
        array_push(&cells, (struct page_cell){entry->event->index, entry->thread->index, 0,
                                              flame->base_nodes[i], entry->weight});
    }
    return lists_json(&cells, flame->base->events.count);
}

json_t *page_time_axis(const struct time_slices *slices)
{
    return json_pack("{so so so}", "start", json_sprintf("%" PRIu64, slice_end(slices, 0)), "slice",
                     json_count(slice_length(slices)), "count",
                     json_count(slice_number(slices, slices->last_time)));
}

json_t *page_waits(struct page *page)
{
    const struct time_slices *slices = page->flame->profile->options.slices;
    const struct long_wait *waits = slices->long_waits.list.items;
    size_t count = slices->long_waits.list.count;
    AUTO_FREE struct keyed *order = memory_new(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){waits[i].key->thread->index, i};
    sort_by_key(order, count);
    AUTO_TEXT struct text numbers = {0};
    for (size_t i = 0; i < count; i++) {
        const struct long_wait *wait = &waits[order[i].index];
        page_pack(&numbers, order[i].key - (i ? order[i - 1].key : 0));
        page_pack(&numbers, wait->start - slice_end(slices, 0));
        page_pack(&numbers, wait->length);
        page_pack(&numbers, wait->runnable);
        page_pack(&numbers, page->flame->key_nodes[interned_id(wait->key)]);
        page_pack(&numbers, page_text(page, wait_state_name(wait->state)));
        page_pack(&numbers, page_text(page, wait->waker));
    }
    return json_string_nocheck(text_string(&numbers));
}
