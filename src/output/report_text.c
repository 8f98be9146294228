#include "output/report_text.h"

#include <inttypes.h>

enum { LEVEL_INDENT = 3 };

static const char *separator_of(const struct report_style *style)
{
    return style->separator ? style->separator : "  ";
}

/* What a hierarchy's numbers are moved by, from its first level to its last. */
static size_t hierarchy_indent(const struct histogram *histogram, const struct report_style *style)
{
    const struct histogram_options *options = histogram->options;
    return options->hierarchy && !style->separator ? LEVEL_INDENT * (options->order->keys.count - 1)
                                                   : 0;
}

/* Pads what was added since `start`, or cuts it between two characters. */
static void fit_to_column(struct text *text, size_t start, const struct column *column,
                          bool is_last)
{
    size_t size = text->size - start;
    if (size > column->width && column->is_fixed) {
        for (size = column->width; size && (text->data[start + size] & 0xc0) == 0x80;)
            size--;
        text->size = start + size;
    }
    bool pads_left = column->term.field ? column->term.field->is_right_aligned : true;
    if (size >= column->width || (is_last && !pads_left))
        return;
    text_repeat(text, ' ', column->width - size);
    if (pads_left) {
        memmove(text->data + text->size - size, text->data + start, size);
        memset(text->data + start, ' ', column->width - size);
    }
}

static void add_headers(struct text *text, const struct histogram *histogram,
                        const column_list *columns, const struct report_style *style)
{
    AUTO_TEXT struct text dots = {0};
    text_repeat(text, ' ', hierarchy_indent(histogram, style));
    text_repeat(&dots, '.', hierarchy_indent(histogram, style));
    array_each (column, columns) {
        bool is_of_levels = column->term.field && histogram->options->hierarchy;
        if (column > columns->items) {
            text_add(text, separator_of(style));
            text_add(&dots, "  ");
        }
        size_t start = text->size;
        if (is_of_levels) {
            hierarchy_add_header(text, histogram);
            text_repeat(&dots, '.', text->size - start);
            break;
        }
        text_add(text, column->header);
        fit_to_column(text, start, column, column + 1 == columns->items + columns->count);
        text_repeat(&dots, '.', column->width);
    }
    text_add_char(text, '\n');
    if (!style->separator)
        text_format(text, "# %s\n#\n", text_string(&dots));
}

static void add_sort_order(struct text *text, const field_list *keys)
{
    text_add(text, "\n# Sort order   : ");
    array_each (key, keys) {
        const char *names = (*key)->sort_names ? (*key)->sort_names : (*key)->name;
        text_format(text, "%s%.*s", key > keys->items ? "," : "", (int)strcspn(names, " "), names);
    }
}

static void add_heading(struct text *text, const struct histogram *histogram,
                        const column_list *columns, const struct report_style *style)
{
    text_add(text, "# ");
    histogram_add_title(text, histogram);
    if (style->time) {
        text_add(text, " (time slices: ");
        text_add_printable(text, style->time, strlen(style->time));
        text_add_char(text, ')');
    }
    text_format(text, "\n# %s: %" PRIu64,
                style->by_weight ? "Total weight " : "Event count (approx.)",
                histogram_event_count(histogram));
    if (style->by_weight)
        add_sort_order(text, &histogram->options->order->keys);
    text_add(text, "\n#\n# ");
    add_headers(text, histogram, columns, style);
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
        if (style->colour && column_is_share(column))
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

static void add_row(struct text *text, const struct row *row, const column_list *columns,
                    const struct report_style *style)
{
    bool is_hierarchy = row->histogram->options->hierarchy;
    text_repeat(text, ' ', (size_t)LEVEL_INDENT * row->level);
    array_each (column, columns) {
        if (!row_has_column(row, column))
            continue;
        if (column > columns->items || !style->separator)
            text_add(text, separator_of(style));
        bool is_last = column + 1 == columns->items + columns->count;
        size_t start = text->size;
        if (!column->term.field) {
            start += add_numbers(text, column, row, style);
            if (!is_last && text->size - start < column->width)
                text_repeat(text, ' ', column->width - (text->size - start));
            continue;
        }
        text_repeat(text, ' ', hierarchy_indent(row->histogram, style));
        start = text->size;
        column_add_value(text, column, row, 0, true);
        if (style->separator)
            hide_separator(text, start, style->separator);
        fit_to_column(text, start, column, is_last || is_hierarchy);
    }
    text_add_char(text, '\n');
}

struct table_printer {
    const row_list *rows;
    const struct report_style *style;
    column_list columns;
    struct call_graph *graphs; /* working space for each thread */
};

static void add_row_and_graph(void *context, size_t thread, size_t index, struct text *text)
{
    const struct table_printer *printer = context;
    const struct row *row = printer->rows->items[index];
    if (!row_is_shown(row, printer->style))
        return;
    add_row(text, row, &printer->columns, printer->style);
    graph_add_text(text, &printer->graphs[thread], row, &printer->style->graph);
}

bool report_write_table(struct text_writer *writer, const struct histogram *histogram,
                        const struct report_style *style, struct error *error)
{
    AUTO_FREE struct call_graph *graphs = memory_new(text_writer_threads(writer), sizeof *graphs);
    struct table_printer printer = {&histogram->rows, style, report_columns(histogram, style),
                                    graphs};
    if (!style->quiet)
        add_heading(&writer->text, histogram, &printer.columns, style);
    struct text_items rows = {histogram->rows.count, add_row_and_graph, &printer};
    bool written = text_writer_add_items(writer, rows, error);
    for (size_t i = 0; i < text_writer_threads(writer); i++)
        call_graph_free(&graphs[i]);
    array_free(&printer.columns);
    text_add(&writer->text, "\n\n");
    return written;
}
