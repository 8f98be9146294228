#include "query/row_order.h"

#include "base/sort.h"

static int compare_measure(const struct row *a, const struct row *b, enum measure measure)
{
    int order = 0;
    for (size_t i = 0; !order && i < a->histogram->events.count; i++)
        order = ORDER(b->measures[i][measure], a->measures[i][measure]);
    return order;
}

static int compare_key(const struct row *a, const struct row *b, size_t key)
{
    return field_compare(a->histogram->options->order->keys.items[key], row_value(a, key),
                         row_value(b, key));
}

static int compare_weights(const struct row *a, const struct row *b)
{
    const struct histogram_options *options = a->histogram->options;
    int order = options->children ? compare_measure(a, b, MEASURE_CHILDREN) : 0;
    if (!order && options->children)
        order = ORDER(a->longest_chain, b->longest_chain) * (options->callee_first ? 1 : -1);
    return order ? order : compare_measure(a, b, MEASURE_SELF);
}

static int compare_siblings(const struct row *a, const struct row *b)
{
    const struct histogram_options *options = a->histogram->options;
    int order = 0;
    array_each (rank, &options->order->ranks) {
        if (!rank->field)
            order = compare_measure(a, b, rank->measure);
        else if (!options->hierarchy || rank->key == a->level)
            order = compare_key(a, b, rank->key);
        if (order)
            return order;
    }
    order = compare_weights(a, b);
    for (size_t key = 0; !order && key < options->order->keys.count; key++)
        order = compare_key(a, b, key);
    return order ? order : ORDER(a->position, b->position);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
    int by_level = ORDER(a->level, b->level);
    while (a->level > b->level)
        a = a->parent;
    while (b->level > a->level)
        b = b->parent;
    if (a == b)
        return by_level;
    while (a->parent != b->parent) {
        a = a->parent;
        b = b->parent;
    }
    return compare_siblings(a, b);
}

void histogram_sort(struct histogram *histogram)
{
    sort_pointers((void **)histogram->rows.items, histogram->rows.count, compare_rows,
                  histogram->options->jobs);
    for (uint32_t i = 0; i < histogram->rows.count; i++)
        histogram->rows.items[i]->position = i;
}
