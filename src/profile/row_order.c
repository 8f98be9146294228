/* Sorts by one number at a time, the weakest first; names take part by their ranks. */
#include "profile/row_order.h"

#include "base/sort.h"

struct sorting {
    const row_list *rows; /* by index */
    struct keyed *order;
    uint64_t *values; /* of the next criterion, by row */
};

static void sort_by_values(struct sorting *sorting)
{
    size_t count = sorting->rows->count;
    for (size_t i = 0; i < count; i++)
        sorting->order[i].key = sorting->values[sorting->order[i].index];
    sort_by_key(sorting->order, count);
}

/* Stands for the cells of a column that differ only in their numbers. */
struct label {
    const struct cell *cell;
    size_t index;
};

typedef ARRAY(struct label *) label_list;

static int compare_labels(const void *a, const void *b)
{
    return cell_compare_names((*(struct label *const *)a)->cell, (*(struct label *const *)b)->cell);
}

/* Turns values that are indices of labels into ranks. */
static void rank_values(struct sorting *sorting, label_list *labels)
{
    AUTO_FREE uint64_t *ranks = memory_new(labels->count, sizeof *ranks);
    array_sort(labels, compare_labels);
    uint64_t rank = 0;
    array_each (label, labels) {
        rank += label > labels->items && compare_labels(label - 1, label);
        ranks[(*label)->index] = rank;
    }
    for (size_t i = 0; i < sorting->rows->count; i++)
        sorting->values[i] = ranks[sorting->values[i]];
}

static void sort_by_names(struct sorting *sorting, size_t key)
{
    struct arena arena = {0};
    struct table known = {0};
    label_list labels = {0};
    array_each (row, sorting->rows) {
        prefetch_rows(sorting->rows, row);
        const struct cell *cell = row_cell(*row, key);
        uintptr_t identity = cell->function ? (uintptr_t)cell->function : (uintptr_t)cell->name;
        struct label *label = table_get(&known, identity);
        if (!label) {
            label = ARENA_NEW(&arena, struct label);
            *label = (struct label){.cell = cell, .index = labels.count};
            table_add(&known, identity, label);
            array_push(&labels, label);
        }
        sorting->values[(*row)->index] = label->index;
    }
    rank_values(sorting, &labels);
    sort_by_values(sorting);
    array_free(&labels);
    table_free(&known);
    arena_free(&arena);
}

static void sort_by_numbers(struct sorting *sorting, size_t key)
{
    array_each (row, sorting->rows) {
        prefetch_rows(sorting->rows, row);
        sorting->values[(*row)->index] = row_cell(*row, key)->number;
    }
    sort_by_values(sorting);
}

/* Functions go by their names first, and tasks by their numbers. */
static void sort_by_cells(struct sorting *sorting, size_t key)
{
    bool is_function = row_cell(sorting->rows->items[0], key)->function;
    if (is_function)
        sort_by_numbers(sorting, key);
    sort_by_names(sorting, key);
    if (!is_function)
        sort_by_numbers(sorting, key);
}

static void sort_descending(struct sorting *sorting,
                            uint64_t (*measure)(const struct row *row, size_t event),
                            size_t event_count)
{
    for (size_t event = event_count; event--;) {
        array_each (row, sorting->rows) {
            prefetch((*array_ahead(sorting->rows, row, 32))->weights);
            sorting->values[(*row)->index] = ~measure(*row, event);
        }
        sort_by_values(sorting);
    }
}

static uint64_t own_period(const struct row *row, size_t event)
{
    return row->weights[event].self.period;
}

static uint64_t nearness_to_root(const struct row *row, size_t event)
{
    (void)event;
    return row->histogram->options->callee_first ? ~row->longest_chain : row->longest_chain;
}

void histogram_sort(struct histogram *histogram)
{
    size_t count = histogram->unsorted_rows.count;
    if (!count)
        return;
    AUTO_FREE struct keyed *order = memory_new(count, sizeof *order);
    AUTO_FREE uint64_t *values = memory_new(count, sizeof *values);
    struct sorting sorting = {&histogram->unsorted_rows, order, values};
    for (size_t i = 0; i < count; i++)
        order[i].index = i;

    for (size_t key = histogram->options->order.count; key--;)
        sort_by_cells(&sorting, key);
    if (histogram->options->children) {
        sort_descending(&sorting, own_period, histogram->events.count);
        sort_descending(&sorting, nearness_to_root, 1);
    }
    sort_descending(&sorting, row_period, histogram->events.count);

    array_reserve(&histogram->rows, count);
    for (size_t i = 0; i < count; i++)
        array_push(&histogram->rows, histogram->unsorted_rows.items[order[i].index]);
}
