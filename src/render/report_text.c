#include "render/report_text.h"

#include <inttypes.h>

static const char *separator_of(const struct report_style *style)
{
    return style->separator ? style->separator : "  ";
}

static void add_heading(struct text *text, const struct histogram *histogram,
                        const struct columns *columns, const struct report_style *style)
{
    text_add(text, "# ");
    histogram_add_title(text, histogram);
    if (style->time) {
        text_add(text, " (time slices: ");
        text_add_printable(text, style->time, strlen(style->time));
        text_add_char(text, ')');
    }
    text_format(text, "\n# Event count (approx.): %" PRIu64 "\n#\n# ",
                histogram_event_count(histogram));
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];
        int key_width = i + 1 < columns->count ? -(int)column->width : 0;
        text_add(text, i ? separator_of(style) : "");
        text_add_padded(text, column->header,
                        column->kind == COLUMN_KEY ? key_width : (int)column->width);
    }
    text_add_char(text, '\n');
    if (style->separator)
        return;
    for (size_t i = 0; i < columns->count; i++) {
        text_add(text, i ? "  " : "# ");
        text_repeat(text, '.', columns->items[i].width);
    }
    text_add(text, "\n#\n");
}

/* Returns how many of the bytes that it adds take no room. */
static size_t add_numbers(struct text *text, const struct column *column, const struct row *row,
                          const struct report_style *style)
{
    static const char *const colours[] = {[HEAT_WARM] = "\033[32m", [HEAT_HOT] = "\033[31m"};
    static const char plain[] = "\033[m";
    size_t hidden = 0;
    for (size_t event = 0; event < row->histogram->events.count; event++) {
        const char *colour = NULL;
        if (style->colour && column->kind <= COLUMN_SELF)
            colour = colours[heat_of(column_percent(column, row, event))];
        text_add(text, colour ? colour : "");
        column_add_value(text, column, row, event, !style->separator);
        text_add(text, colour ? plain : "");
        hidden += colour ? strlen(colour) + strlen(plain) : 0;
    }
    return hidden;
}

/* As in perf, a full stop replaces a separator in a name, so that the fields can be counted. */
static void hide_separator(struct text *text, size_t start, const char *separator)
{
    for (size_t i = start; i < text->size; i++)
        if (text->data[i] == separator[0] && (uint8_t)separator[0] < 0x80)
            text->data[i] = '.';
}

static void add_row(struct text *text, const struct row *row, const struct columns *columns,
                    const struct report_style *style)
{
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];
        if (i || !style->separator)
            text_add(text, separator_of(style));
        size_t start = text->size;
        if (column->kind == COLUMN_KEY)
            column_add_value(text, column, row, 0, true);
        else
            start += add_numbers(text, column, row, style);
        if (column->kind == COLUMN_KEY && style->separator)
            hide_separator(text, start, style->separator);
        if (i + 1 < columns->count && text->size - start < column->width)
            text_repeat(text, ' ', column->width - (text->size - start));
    }
    text_add_char(text, '\n');
}

bool report_write_table(struct sink *sink, const struct histogram *histogram,
                        const struct report_style *style, struct error *error)
{
    struct columns columns = report_columns(histogram, style);
    if (!style->quiet)
        add_heading(&sink->text, histogram, &columns, style);
    AUTO(call_graph_free) struct call_graph graph = {0};
    array_each (row, &histogram->rows) {
        prefetch_rows(histogram, row);
        if (!row_is_shown(*row, style))
            break;
        add_row(&sink->text, *row, &columns, style);
        graph_add_text(&sink->text, &graph, *row, &style->graph);
        if (!sink_flush_if_full(sink, error))
            return false;
    }
    text_add(&sink->text, "\n\n");
    return true;
}
