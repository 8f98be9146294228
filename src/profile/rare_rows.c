#include "profile/rare_rows.h"

#include "profile/row_order.h"

enum { BATCH_ROWS = 16384 };

/* Any order that brings the parts of a row together. */
static int compare_parts(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->rare_address != b->rare_address)
        return ORDER(a->rare_address, b->rare_address);
    if (a->place != b->place)
        return ORDER((uintptr_t)a->place, (uintptr_t)b->place);
    return ORDER((uintptr_t)a->context, (uintptr_t)b->context);
}

static int compare_rows(const void *a, const void *b)
{
    return row_compare(a, b);
}

/* Each part of a profile's entry gives parts of rows, which a sorter brings together. */
struct rare_counter {
    struct frame_cells *cells;
    struct spool_reader reader;
    ARRAY(uint64_t) addresses; /* of the latest part */
    size_t part_count;
    struct arena arena;
    struct interner batch; /* of rows; it sums most that recur, and counts recursion once */
    row_list rows;
};

static void rare_counter_free(struct rare_counter *counter)
{
    spool_reader_free(&counter->reader);
    arena_free(&counter->arena);
    table_free(&counter->batch.table);
    array_free(&counter->rows);
    array_free(&counter->addresses);
}

static void end_batch(struct rare_counter *counter)
{
    array_each (row, &counter->rows)
        sorter_add(&((struct histogram *)(*row)->histogram)->rare_parts, *row);
    counter->rows.count = 0;
    arena_free(&counter->arena);
    table_free(&counter->batch.table);
}

static struct row_weight *count_in_row(struct rare_counter *counter, const struct row *key,
                                       size_t position, uint64_t period, uint32_t chain_length)
{
    struct row *row = intern(&counter->batch, key, row_size(key->histogram));
    if (!row->last_counted)
        array_push(&counter->rows, row);
    struct row_weight *weight = &row->weights[position];
    if (row->last_counted != counter->part_count)
        weight->children = saturating_sum(weight->children, period);
    row->last_counted = counter->part_count;
    if (key->histogram->options->graphs && !position)
        row->longest_chain = MAX(row->longest_chain, chain_length);
    return weight;
}

static void count_part(struct rare_counter *counter, const struct profile_entry *entry,
                       struct event_column column, struct weight weight)
{
    const struct histogram_options *options = column.histogram->options;
    struct row key = {0, column.histogram, context_of(counter->cells, entry)};
    uint32_t depth = entry->stack ? entry->stack->depth : 0;
    const uint64_t *address = counter->addresses.items;
    counter->part_count++;
    for (const struct profile_stack *stack = entry->stack; stack; stack = stack->caller) {
        if (!stack->frame->is_rare)
            continue;
        key.rare_address = *address++;
        if (!options->children)
            continue;
        key.place = caller_place(counter->cells, stack->frame);
        count_in_row(counter, &key, column.position, weight.period,
                     options->callee_first ? stack->depth : depth - stack->depth + 1);
    }
    if (!entry->frame->is_rare)
        return;
    key.rare_address = *address;
    key.place = sampled_place(counter->cells, entry->frame);
    weight_add(&count_in_row(counter, &key, column.position, weight.period, depth)->self, weight);
}

static void count_parts(struct frame_cells *cells, const struct event_column *columns)
{
    const struct profile *profile = cells->result->cells.profile;
    AUTO(rare_counter_free)
    struct rare_counter counter = {
        .cells = cells,
        .reader = {&profile->rare_parts, 0, spool_size(&profile->rare_parts)},
        .batch = {&counter.arena, offsetof(struct row, entry)},
    };
    for (struct rare_part part; spool_read(&counter.reader, &part, sizeof part);) {
        const struct profile_entry *entry =
            &profile->entries.items[profile->numbered_entries.items[part.entry_number]];
        array_reserve(&counter.addresses, part.address_count);
        spool_read(&counter.reader, counter.addresses.items, part.address_count * sizeof(uint64_t));
        count_part(&counter, entry, columns[entry->event->index], part.weight);
        if (counter.rows.count >= BATCH_ROWS)
            end_batch(&counter);
    }
    end_batch(&counter);
}

static void add_part(struct row *row, const struct row *part)
{
    row->longest_chain = MAX(row->longest_chain, part->longest_chain);
    for (size_t i = 0; i < row->histogram->events.count; i++) {
        weight_add(&row->weights[i].self, part->weights[i].self);
        row->weights[i].children =
            saturating_sum(row->weights[i].children, part->weights[i].children);
    }
}

/* Rows come by rising address. */
static void keep_example(struct histogram *histogram, struct table *examples, struct arena *arena,
                         const struct row *row)
{
    uint64_t key = hash_mix((uintptr_t)row->context, (uintptr_t)row->place);
    struct row *example = table_get(examples, key);
    if (!example) {
        example = arena_copy(arena, row, row_size(histogram));
        table_add(examples, key, example);
        array_push(&histogram->rare_examples, example);
    }
    example->rare_address = row->rare_address;
}

static void sum_parts(struct histogram *histogram, struct arena *arena)
{
    struct sorter *parts = &histogram->rare_parts;
    AUTO(table_free) struct table examples = {0};
    AUTO_FREE struct row *row = memory_new(1, row_size(histogram));
    for (const struct row *part = sorter_first(parts); part;) {
        memcpy(row, part, row_size(histogram));
        for (sorter_drop(parts); (part = sorter_first(parts)) && !compare_parts(row, part);
             sorter_drop(parts))
            add_part(row, part);
        keep_example(histogram, &examples, arena, row);
        sorter_add(&histogram->rare_rows, row);
    }
    sorter_free(parts);
}

void rare_rows_count(struct frame_cells *cells, const struct event_column *columns)
{
    struct histograms *result = cells->result;
    array_each (table, &result->tables) {
        (*table)->rare_parts = (struct sorter){row_size(*table), compare_parts};
        (*table)->rare_rows = (struct sorter){row_size(*table), compare_rows};
    }
    count_parts(cells, columns);
    array_each (table, &result->tables)
        sum_parts(*table, &result->arena);
}

bool row_batch_next(struct row_batch *batch)
{
    struct histogram *histogram = batch->histogram;
    arena_free(&batch->arena);
    batch->rows.count = 0;
    for (size_t rare_count = 0; rare_count < BATCH_ROWS;) {
        const struct row *rare = sorter_first(&histogram->rare_rows);
        size_t next = batch->common_rows_taken;
        if (next < histogram->rows.count &&
            (!rare || row_compare(histogram->rows.items[next], rare) < 0)) {
            array_push(&batch->rows, histogram->rows.items[batch->common_rows_taken++]);
            continue;
        }
        if (!rare)
            break;
        array_push(&batch->rows, arena_copy(&batch->arena, rare, row_size(histogram)));
        sorter_drop(&histogram->rare_rows);
        rare_count++;
    }
    return batch->rows.count;
}

void row_batch_free(struct row_batch *batch)
{
    array_free(&batch->rows);
    arena_free(&batch->arena);
}
