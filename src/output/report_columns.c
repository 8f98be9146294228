#include "output/report_columns.h"

#include <inttypes.h>

enum { PERCENT_WIDTH = 8, COUNT_WIDTH = 12 };

static void add_number(struct columns *columns, const struct histogram *histogram,
                       enum column_kind kind, const char *header)
{
    size_t width = kind <= COLUMN_SELF ? PERCENT_WIDTH : COUNT_WIDTH;
    columns->items[columns->count++] =
        (struct column){kind, header, .width = width * histogram->events.count};
}

/* A function's name, and any address but zero, have one width. */
static bool has_width_of(struct cell cell, struct cell known)
{
    return known.name == cell.name && known.function == cell.function &&
           (known.function ? known.number != 0 : known.number == cell.number);
}

static void widen_keys(struct columns *columns, const row_list *rows)
{
    AUTO_TEXT struct text text = {0};
    array_each (row, rows) {
        prefetch_rows(rows, row);
        for (struct column *column = columns->items; column < columns->items + columns->count;
             column++) {
            if (column->kind != COLUMN_KEY ||
                (row > rows->items &&
                 has_width_of(row_cell(*row, column->key), row_cell(row[-1], column->key))))
                continue;
            text.size = 0;
            row_add_cell(&text, *row, column->key);
            column->width = MAX(column->width, text.size);
        }
    }
}

struct columns report_columns(const struct histogram *histogram, const struct report_style *style)
{
    const struct histogram_options *options = histogram->options;
    struct columns columns = {0};
    if (options->children)
        add_number(&columns, histogram, COLUMN_CHILDREN, "Children");
    add_number(&columns, histogram, COLUMN_SELF, options->children ? "Self" : "Overhead");
    if (style->show_samples)
        add_number(&columns, histogram, COLUMN_SAMPLES, "Samples");
    if (style->show_period)
        add_number(&columns, histogram, COLUMN_PERIOD, "Period");
    for (size_t key = 0; key < options->order.count; key++) {
        if (style->elided[key])
            continue;
        const char *header = options->order.keys[key]->header;
        columns.items[columns.count++] = (struct column){COLUMN_KEY, header, key, strlen(header)};
    }
    widen_keys(&columns, &histogram->unsorted_rows);
    widen_keys(&columns, &histogram->rare_examples);
    return columns;
}

double column_percent(const struct column *column, const struct row *row, size_t event)
{
    const struct row_weight *weight = &row->weights[event];
    return percent_of(column->kind == COLUMN_CHILDREN ? weight->children : weight->self.period,
                      histogram_whole(row->histogram, event));
}

/* As %*.2f%%, which is slow, and needed only to round a tie. */
static void add_percent(struct text *text, double percent, int width)
{
    double raised = percent * 100 + 0.5;
    uint64_t hundredths = (uint64_t)raised;
    double rest = raised - (double)hundredths;
    if (rest < 1e-6 || rest > 1 - 1e-6) {
        text_format(text, "%*.2f%%", width, percent);
        return;
    }
    text_add_unsigned(text, hundredths / 100, MAX(width - 3, 0));
    text_add_char(text, '.');
    text_add_zero_padded(text, hundredths % 100, 2);
    text_add_char(text, '%');
}

void column_add_value(struct text *text, const struct column *column, const struct row *row,
                      size_t event, bool aligned)
{
    const struct weight *self = &row->weights[event].self;
    if (column->kind == COLUMN_KEY) {
        row_add_cell(text, row, column->key);
        return;
    }
    text_add_char(text, ' ');
    if (column->kind <= COLUMN_SELF)
        add_percent(text, column_percent(column, row, event), aligned ? PERCENT_WIDTH - 2 : 0);
    else
        text_add_unsigned(text, column->kind == COLUMN_SAMPLES ? self->samples : self->period,
                          aligned ? COUNT_WIDTH - 1 : 0);
}

bool row_is_shown(const struct row *row, const struct report_style *style)
{
    return percent_of(row_period(row, 0), histogram_whole(row->histogram, 0)) >=
           style->percent_limit;
}

void histogram_add_title(struct text *text, const struct histogram *histogram)
{
    uint64_t samples = 0;
    array_each (item, &histogram->events) {
        const struct profile_event *event = *item;
        bool is_part = histogram->options->relative && event->rejected.samples;
        samples += is_part ? event->total.samples : event->sample_count;
    }
    const char *unit = " KMG";
    for (; samples > 1000 && unit[1]; unit++)
        samples /= 1000;
    bool is_group = histogram->events.count > 1;
    text_format(text, "Samples: %" PRIu64 "%c of event%s '", samples, *unit, is_group ? "s" : "");

    bool is_named = is_group && histogram->options->grouping == GROUP_AS_RECORDED;
    const char *name = histogram->events.items[0]->event->group_name;
    if (is_named)
        text_format(text, "%s { ", name && strcmp(name, "{anon_group}") ? name : "anon group");
    for (size_t i = 0; i < histogram->events.count; i++)
        text_format(text, "%s%s", i ? ", " : "", histogram->events.items[i]->name);
    text_add(text, is_named ? " }'" : "'");
}

uint64_t histogram_event_count(const struct histogram *histogram)
{
    uint64_t count = 0;
    for (size_t i = 0; i < histogram->events.count; i++)
        count = saturating_sum(count, histogram_whole(histogram, i));
    return count;
}
