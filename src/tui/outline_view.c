#include "tui/outline_view.h"

#if HAVE_NCURSES

enum { SIGN_WIDTH = 1, INDENT = 2, VALUE_WIDTH = 7, NARROWEST_KEY = 10 };

/* Long names in one column must leave room for the others. */
static int width_of(const column_list *columns, size_t index, const struct pen *pen)
{
    const struct column *column = &columns->items[index];
    if (!column->term.field || column->is_fixed)
        return (int)column->width;
    if (index + 1 == columns->count)
        return pen->right - pen->x;
    size_t most = (size_t)MAX(screen_width() / 7, NARROWEST_KEY);
    return (int)MIN(column->width, MAX(most, strlen(column->header)));
}

static void draw_headers(const struct histogram *histogram, const column_list *columns, int shift)
{
    struct pen pen = pen_at(LIST_TOP - 1, shift, false);
    pen_repeat(&pen, INK_PLAIN, " ", SIGN_WIDTH + 1);
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];
        if (column->term.field && histogram->options->hierarchy) {
            AUTO_TEXT struct text levels = {0};
            hierarchy_add_header(&levels, histogram);
            pen_write_rest(&pen, INK_STRONG, text_string(&levels));
            return;
        }
        int width = width_of(columns, i, &pen);
        int gap = column->term.field ? 0 : width - (int)strlen(column->header);
        pen_repeat(&pen, INK_PLAIN, " ", gap);
        pen_write_field(&pen, INK_STRONG, column->header, width - gap);
        pen_write(&pen, INK_PLAIN, "  ");
    }
}

static void draw_sign(struct pen *pen, const struct outline *outline,
                      const struct outline_line *line)
{
    const char *sign = outline_is_open(outline, line) ? "- " : "+ ";
    pen_write(pen, INK_DIM, outline_can_open(line) ? sign : "  ");
}

static enum ink ink_of_key(const struct row *row, const struct column *column)
{
    if (column->term.field->type != VALUE_SYMBOL)
        return INK_PLAIN;
    return ink_of_function(row_value(row, column->term.key).symbol->function);
}

static void draw_row(struct pen *pen, const struct row *row, const column_list *columns,
                     struct text *scratch)
{
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];
        if (!row_has_column(row, column))
            continue;
        size_t values = column->term.field ? 1 : row->histogram->events.count;
        for (size_t event = 0; event < values; event++) {
            scratch->size = 0;
            column_add_value(scratch, column, row, event, true);
            if (column->term.field)
                pen_write_name(pen, ink_of_key(row, column), text_string(scratch),
                               row->histogram->options->hierarchy ? pen->right - pen->x
                                                                  : width_of(columns, i, pen));
            else if (column_is_share(column))
                pen_write(pen, ink_of_percent(column_percent(column, row, event)),
                          text_string(scratch));
            else
                pen_write(pen, INK_PLAIN, text_string(scratch));
        }
        pen_write(pen, INK_PLAIN, "  ");
    }
}

static void draw_call(struct pen *pen, const struct outline *outline,
                      const struct outline_line *line, struct text *scratch)
{
    uint64_t whole = outline_whole(outline, line);
    scratch->size = 0;
    graph_add_value(scratch, outline->style->graph.value, line->node->total, whole);
    pen_repeat(pen, INK_PLAIN, " ", VALUE_WIDTH - 1 - (int)scratch->size);
    if (line->step)
        pen_repeat(pen, INK_PLAIN, " ", (int)scratch->size);
    else
        pen_write(pen, ink_of_percent(percent_of(line->node->total.period, whole)),
                  text_string(scratch));
    pen_write(pen, INK_PLAIN, " ");

    const struct call_site *call = line->node->sites[line->step];
    scratch->size = 0;
    call_site_format(call, outline->histogram->options->graph_key, scratch);
    pen_write_name(pen, ink_of_function(site_function(call->site)), text_string(scratch),
                   pen->right - pen->x);
}

void draw_outline(const struct outline *outline, const column_list *columns, struct cursor *cursor)
{
    AUTO_TEXT struct text scratch = {0};
    cursor_settle(cursor, outline->lines.count);
    draw_headers(outline->histogram, columns, cursor->shift);
    for (size_t i = 0; i < cursor_height(cursor) && cursor->top + i < outline->lines.count; i++) {
        const struct outline_line *line = &outline->lines.items[cursor->top + i];
        struct pen pen = pen_at(LIST_TOP + (int)i, cursor->shift, cursor->top + i == cursor->at);
        pen_repeat(&pen, INK_PLAIN, " ", (int)line->depth * INDENT);
        draw_sign(&pen, outline, line);
        if (line->node)
            draw_call(&pen, outline, line, &scratch);
        else
            draw_row(&pen, line->row, columns, &scratch);
    }
    if (!outline->lines.count) {
        struct pen pen = pen_at(LIST_TOP + 1, -INDENT, false);
        pen_write(&pen, INK_DIM, "No rows match.");
    }
}

#endif
