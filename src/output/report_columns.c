#include "output/report_columns.h"

#include <inttypes.h>

enum { PERCENT_WIDTH = 8, COUNT_WIDTH = 12 };

/* Zero if no row has a value. */
static size_t widest_value(const struct histogram *histogram, size_t key)
{
    AUTO_TEXT struct text text = {0};
    size_t width = 0;
    array_each (row, &histogram->rows_as_made) {
        if (row > histogram->rows_as_made.items &&
            !histogram->options->order->keys.items[key]->is_summed &&
            row_value(*row, key).number == row_value(row[-1], key).number)
            continue;
        text.size = 0;
        row_add_value(&text, *row, key);
        width = MAX(width, text.size);
    }
    return width;
}

static bool is_elided(const struct report_style *style, const struct field *field)
{
    array_each (elided, &style->elided)
        if (*elided == field)
            return true;
    return false;
}

static void add_column(column_list *columns, const struct histogram *histogram, struct term term,
                       const struct report_style *style)
{
    struct column column = {term};
    if (term.field) {
        column.header = term.field->header;
        column.width = widest_value(histogram, term.key);
        bool is_absent = term.field->is_of_tracepoints && !column.width;
        if (!histogram->options->hierarchy && (is_absent || is_elided(style, term.field)))
            return;
    } else {
        bool is_self = term.measure == MEASURE_SELF && histogram->options->children &&
                       sort_order_shows(histogram->options->order, MEASURE_CHILDREN);
        column.header = is_self ? "Self" : measure_header(term.measure);
        column.width =
            (column_is_share(&column) ? PERCENT_WIDTH : COUNT_WIDTH) * histogram->events.count;
    }
    column.width = MAX(column.width, strlen(column.header));
    size_t position = columns->count;
    if (position < style->widths.count && style->widths.items[position]) {
        column.is_fixed = true;
        column.width = style->widths.items[position];
    }
    array_push(columns, column);
}

column_list report_columns(const struct histogram *histogram, const struct report_style *style)
{
    const term_list *terms = &histogram->options->order->columns;
    bool keys_last = histogram->options->hierarchy;
    column_list columns = {0};
    array_each (term, terms)
        if (!keys_last || !term->field)
            add_column(&columns, histogram, *term, style);
    array_each (term, terms)
        if (keys_last && term->field)
            add_column(&columns, histogram, *term, style);
    return columns;
}

double column_percent(const struct column *column, const struct row *row, size_t event)
{
    return percent_of(row->measures[event][column->term.measure],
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
    if (column->term.field) {
        row_add_value(text, row, column->term.key);
        return;
    }
    int width = aligned ? (int)(column->width / row->histogram->events.count) : 0;
    text_add_char(text, ' ');
    if (column_is_share(column))
        add_percent(text, column_percent(column, row, event), MAX(width - 2, 0));
    else
        text_add_unsigned(text, row->measures[event][column->term.measure], MAX(width - 1, 0));
}

void hierarchy_add_header(struct text *text, const struct histogram *histogram)
{
    const field_list *keys = &histogram->options->order->keys;
    array_each (key, keys)
        text_format(text, "%s%s", key > keys->items ? " / " : "",
                    (*key)->header + strspn((*key)->header, " "));
}

bool row_is_shown(const struct row *row, const struct report_style *style)
{
    return percent_of(row_period(row, 0), histogram_whole(row->histogram, 0)) >=
           style->percent_limit;
}

void histogram_add_title(struct text *text, const struct histogram *histogram)
{
    uint64_t samples = 0;
    array_each (each, &histogram->events) {
        const struct profile_event *event = each->event;
        bool is_part = histogram->options->relative && each->kept.period != event_whole(event);
        samples += is_part ? each->kept.samples : event->counts.samples;
    }
    const char *unit = " KMG";
    for (; samples > 1000 && unit[1]; unit++)
        samples /= 1000;
    bool is_group = histogram->events.count > 1;
    text_format(text, "Samples: %" PRIu64 "%c of event%s '", samples, *unit, is_group ? "s" : "");

    bool is_named = is_group && histogram->options->grouping == GROUP_AS_RECORDED;
    const char *name = histogram->events.items[0].event->group_name;
    if (is_named)
        text_format(text, "%s { ", name && strcmp(name, "{anon_group}") ? name : "anon group");
    for (size_t i = 0; i < histogram->events.count; i++)
        text_format(text, "%s%s", i ? ", " : "", histogram->events.items[i].event->name);
    text_add(text, is_named ? " }'" : "'");
}

uint64_t histogram_event_count(const struct histogram *histogram)
{
    uint64_t count = 0;
    for (size_t i = 0; i < histogram->events.count; i++)
        count = saturating_sum(count, histogram_whole(histogram, i));
    return count;
}
