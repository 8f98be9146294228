#include "output/report_text.h"

#include "query/rare_rows.h"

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

struct table_printer {
    const row_list *rows;
    const struct report_style *style;
    struct columns columns;
    struct call_graph *graphs; /* working space for each thread */
};

static void add_row_and_graph(void *context, size_t thread, size_t index, struct text *text)
{
    const struct table_printer *printer = context;
    struct row *const *row = &printer->rows->items[index];
    prefetch_rows(printer->rows, row);
    add_row(text, *row, &printer->columns, printer->style);
    graph_add_text(text, &printer->graphs[thread], *row, &printer->style->graph);
}

static size_t count_shown_rows(const row_list *rows, const struct report_style *style)
{
    size_t low = 0;
    for (size_t high = rows->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (row_is_shown(rows->items[middle], style))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool report_write_table(struct sink *sink, struct histogram *histogram,
                        const struct report_style *style, struct error *error)
{
    AUTO_FREE struct call_graph *graphs = memory_new(sink_threads(sink), sizeof *graphs);
    AUTO(row_batch_free) struct row_batch batch = {histogram};
    struct table_printer printer = {&batch.rows, style, report_columns(histogram, style), graphs};
    if (!style->quiet)
        add_heading(&sink->text, histogram, &printer.columns, style);
    bool written = true;
    for (bool all_shown = true; written && all_shown && row_batch_next(&batch);) {
        struct sink_items rows = {count_shown_rows(&batch.rows, style), add_row_and_graph,
                                  &printer};
        written = sink_add_items(sink, rows, error);
        all_shown = rows.count == batch.rows.count;
    }
    for (size_t i = 0; i < sink_threads(sink); i++)
        call_graph_free(&graphs[i]);
    text_add(&sink->text, "\n\n");
    return written;
}
