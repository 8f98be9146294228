#include "query/row_order.h"

static int compare_weights(const struct row *a, const struct row *b)
{
    const struct histogram *histogram = a->histogram;
    for (size_t i = 0; i < histogram->events.count; i++)
        if (row_period(a, i) != row_period(b, i))
            return ORDER(row_period(b, i), row_period(a, i));
    if (!histogram->options->children)
        return 0;
    int depth = ORDER(a->longest_chain, b->longest_chain);
    if (depth)
        return histogram->options->callee_first ? depth : -depth;
    for (size_t i = 0; i < histogram->events.count; i++)
        if (a->weights[i].self.period != b->weights[i].self.period)
            return ORDER(b->weights[i].self.period, a->weights[i].self.period);
    return 0;
}

/* Functions go by their names first, and tasks by their numbers. */
static int compare_cells(struct cell a, struct cell b)
{
    int by_number = ORDER(a.number, b.number);
    if (by_number && !a.function)
        return by_number;
    int by_name = cell_compare_names(&a, &b);
    return by_name ? by_name : by_number;
}

int row_compare(const struct row *a, const struct row *b)
{
    int order = compare_weights(a, b);
    if (order)
        return order;
    if (a->context == b->context && a->place == b->place)
        return ORDER(a->rare_address, b->rare_address);
    size_t key_count = a->histogram->options->order.count;
    for (size_t key = 0; !order && key < key_count; key++)
        order = compare_cells(row_cell(a, key), row_cell(b, key));
    for (size_t key = 0; !order && key < key_count; key++)
        order = ORDER(row_cell(a, key).mark, row_cell(b, key).mark);
    return order ? order : ORDER(a->index, b->index);
}

static int compare_listed_rows(const void *a, const void *b)
{
    return row_compare(*(struct row *const *)a, *(struct row *const *)b);
}

void rows_sort(row_list *rows)
{
    array_sort(rows, compare_listed_rows);
}

void histogram_sort(struct histogram *histogram)
{
    array_each (row, &histogram->unsorted_rows)
        array_push(&histogram->rows, *row);
    rows_sort(&histogram->rows);
}
