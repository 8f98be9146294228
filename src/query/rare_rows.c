#include "query/rare_rows.h"

#include "query/row_order.h"

enum { BATCH_ROWS = 16384 };

void rare_counting_start(struct rare_counting *counting)
{
    const struct profile *profile = counting->cells->result->cells.profile;
    if (!counting->cells->result->options.children)
        return;
    array_each (entry, &profile->entries) {
        array_push(&counting->first_calls, counting->calls.count);
        for (const struct profile_stack *stack = entry->stack; stack; stack = stack->caller)
            if (stack->frame->is_rare)
                array_push(&counting->calls, stack);
    }
}

/* All hits on an address are in one bin, so its rows are complete. */
struct bin_counter {
    struct rare_counting *counting;
    struct arena arena;
    struct interner known_rows;
    ARRAY(row_list) rows; /* by the index of the first event of their table */
};

static void bin_counter_free(struct bin_counter *counter)
{
    arena_free(&counter->arena);
    table_free(&counter->known_rows.table);
    array_each (rows, &counter->rows)
        array_free(rows);
    array_free(&counter->rows);
}

static void count_hit(struct bin_counter *counter, const struct rare_hit *hit)
{
    const struct rare_counting *counting = counter->counting;
    struct frame_cells *cells = counting->cells;
    const struct profile *profile = cells->result->cells.profile;
    const struct histogram_options *options = &cells->result->options;
    bool is_own = hit->rare_callees == RARE_OWN_FRAME;
    if (!is_own && !options->children)
        return;
    size_t index = profile->rare.numbered_entries.items[hit->entry_number];
    const struct profile_entry *entry = &profile->entries.items[index];
    struct event_column column = counting->columns[entry->event->index];
    struct row key = {hit->shown_address, column.histogram, context_of(cells, entry)};
    uint32_t chain_length = entry->stack ? entry->stack->depth : 0;
    if (is_own) {
        key.place = sampled_place(cells, entry->frame);
    } else {
        const struct profile_stack *call =
            counting->calls.items[counting->first_calls.items[index] + hit->rare_callees];
        key.place = caller_place(cells, call->frame);
        chain_length = options->callee_first ? call->depth : chain_length - call->depth + 1;
    }

    struct row *row = intern(&counter->known_rows, &key, row_size(column.histogram));
    if (!row->last_counted) {
        row_list *rows = array_at(&counter->rows, column.histogram->events.items[0]->index);
        array_push(rows, row);
    }
    struct row_weight *weight = &row->weights[column.position];
    if (row->last_counted != hit->part_number)
        weight->children = saturating_sum(weight->children, hit->weight.period);
    row->last_counted = hit->part_number;
    if (is_own)
        weight_add(&weight->self, hit->weight);
    if (options->graphs && !column.position)
        row->longest_chain = MAX(row->longest_chain, chain_length);
}

static void count_hits(struct bin_counter *counter, const struct bins *bins, size_t bin)
{
    AUTO(bin_reader_free) struct bin_reader reader = {bins, bin};
    const void *hits;
    for (size_t count; (count = bin_read(&reader, &hits));)
        for (size_t i = 0; i < count; i++)
            count_hit(counter, (const struct rare_hit *)hits + i);
}

static int compare_rows(const void *a, const void *b)
{
    return row_compare(a, b);
}

static void keep_example(struct rare_counting *counting, struct histogram *histogram,
                         const struct row *row)
{
    uint64_t key =
        hash_mix(hash_mix((uintptr_t)histogram, (uintptr_t)row->context), (uintptr_t)row->place);
    struct row *example = table_get(&counting->examples, key);
    if (!example) {
        example = arena_copy(&counting->cells->result->arena, row, row_size(histogram));
        table_add(&counting->examples, key, example);
        array_push(&histogram->rare_examples, example);
    }
    example->rare_address = MAX(example->rare_address, row->rare_address);
}

static void hand_over(struct rare_counting *counting, struct histogram *histogram, row_list *rows)
{
    rows_sort(rows);
    LOCKED(&counting->lock);
    array_each (row, rows)
        keep_example(counting, histogram, *row);
    histogram->rare_rows.item_size = row_size(histogram);
    histogram->rare_rows.compare = compare_rows;
    merger_add_run(&histogram->rare_rows, (const void *const *)rows->items, rows->count);
}

void rare_rows_count(struct rare_counting *counting, size_t bin)
{
    AUTO(bin_counter_free)
    struct bin_counter counter = {
        .counting = counting,
        .known_rows = {&counter.arena, offsetof(struct row, entry)},
    };
    table_reserve(&counter.known_rows.table, RARE_ROWS_PER_BIN);
    const struct rare_hits *rare = &counting->cells->result->cells.profile->rare;
    for (size_t i = 0; i < rare->set_count; i++)
        count_hits(&counter, &rare->sets[i], bin);
    for (size_t event = 0; event < counter.rows.count; event++)
        if (counter.rows.items[event].count)
            hand_over(counting, counting->columns[event].histogram, &counter.rows.items[event]);
}

void rare_counting_free(struct rare_counting *counting)
{
    array_free(&counting->calls);
    array_free(&counting->first_calls);
    table_free(&counting->examples);
}

bool row_batch_next(struct row_batch *batch)
{
    struct histogram *histogram = batch->histogram;
    arena_free(&batch->arena);
    batch->rows.count = 0;
    for (size_t rare_count = 0; rare_count < BATCH_ROWS;) {
        const struct row *rare = merger_first(&histogram->rare_rows);
        size_t next = batch->common_rows_taken;
        if (next < histogram->rows.count &&
            (!rare || row_compare(histogram->rows.items[next], rare) < 0)) {
            prefetch_rows(&histogram->rows, &histogram->rows.items[next]);
            array_push(&batch->rows, histogram->rows.items[batch->common_rows_taken++]);
            continue;
        }
        if (!rare)
            break;
        array_push(&batch->rows, arena_copy(&batch->arena, rare, row_size(histogram)));
        merger_drop(&histogram->rare_rows);
        rare_count++;
    }
    return batch->rows.count;
}

void row_batch_free(struct row_batch *batch)
{
    array_free(&batch->rows);
    arena_free(&batch->arena);
}
