#include "profile/row_order.h"

/* What decides most comparisons, at hand without a visit to the row. The greater comes first. */
struct ranked_row {
    uint64_t period;
    uint64_t nearness_to_root;
    uint64_t self;
    const struct cell *cells; /* a copy, beside those of the other rows */
    struct row *row;
};

static int compare_weights(const struct ranked_row *a, const struct ranked_row *b, size_t events)
{
    int order = ORDER(b->period, a->period);
    for (size_t i = 1; !order && i < events; i++)
        order = ORDER(row_period(b->row, i), row_period(a->row, i));
    if (!order)
        order = ORDER(b->nearness_to_root, a->nearness_to_root);
    if (!order)
        order = ORDER(b->self, a->self);
    for (size_t i = 1; !order && i < events; i++)
        order = ORDER(b->row->weights[i].self.period, a->row->weights[i].self.period);
    return order;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct ranked_row *a = left, *b = right;
    const struct histogram *histogram = context;
    const struct sort_order *keys = &histogram->options->order;
    int order = compare_weights(a, b, histogram->events.count);
    for (size_t i = 0; !order && i < keys->count; i++) {
        const struct cell *c = &a->cells[i], *d = &b->cells[i];
        if (c->name != d->name || c->function != d->function || c->number != d->number)
            order = cell_compare(c, d);
    }
    return order ? order : ORDER(a->row->index, b->row->index);
}

void histogram_sort(struct histogram *histogram)
{
    const struct histogram_options *options = histogram->options;
    size_t count = histogram->rows.count;
    AUTO_FREE struct ranked_row *ranked = memory_new(count, sizeof *ranked);
    size_t keys = options->order.count;
    AUTO_FREE struct cell *cells = memory_resize(NULL, count, keys * sizeof *cells);
    for (size_t i = 0; i < count; i++) {
        prefetch_rows(histogram, &histogram->rows.items[i]);
        struct row *row = histogram->rows.items[i];
        for (size_t key = 0; key < keys; key++)
            cells[i * keys + key] = *row_cell(row, key);
        uint32_t length = options->children ? row->longest_chain : 0;
        ranked[i] =
            (struct ranked_row){row_period(row, 0), options->callee_first ? ~length : length,
                                row->weights[0].self.period, &cells[i * keys], row};
    }
    qsort_r(ranked, count, sizeof *ranked, compare_rows, histogram);
    for (size_t i = 0; i < count; i++)
        histogram->rows.items[i] = ranked[i].row;
}
