#include "output/diff_text.h"

#include "output/report_columns.h"

#include <inttypes.h>
#include <math.h>

enum { NUMBER_WIDTH = 8 };

static const char object_header[] = "Shared Object";

struct diff_row {
    const struct change *change;
    double old;
    double new;
    int64_t rank; /* a whole number, so that rounding cannot decide between equal changes */
};

typedef ARRAY(struct diff_row) diff_rows;

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    const struct profile_function *f = a->change->function, *g = b->change->function;
    int order = ORDER(b->rank, a->rank);
    if (!order)
        order = ORDER(b->new, a->new);
    if (!order)
        order = strcmp(f->object, g->object);
    if (!order)
        order = strcmp(f->name ? f->name : "", g->name ? g->name : "");
    return order ? order : ORDER(f->is_inlined, g->is_inlined);
}

static diff_rows sorted_rows(const struct comparison *comparison, const struct diff_style *style)
{
    diff_rows rows = {0};
    array_each (change, &comparison->changes) {
        struct diff_row row = {change, style->children ? change->old.total : change->old.self,
                               style->children ? change->new.total : change->new.self};
        double growth = row.new - row.old;
        row.rank = llround((style->by_size ? fabs(growth) : growth) * 1e9);
        if ((change->in_old || change->in_new) && fabs(growth) >= style->percent_limit)
            array_push(&rows, row);
    }
    array_sort(&rows, compare_rows);
    return rows;
}

static void add_side(struct text *text, const char *side, const struct profile_event *event)
{
    text_format(text, "# %s: %" PRIu64 " samples of event '%s', event count %" PRIu64 "\n", side,
                event->sample_count, event->name,
                saturating_sum(event->total.period, event->rejected.period));
}

static void add_headers(struct text *text, int object_width)
{
    text_format(text, "#\n# %*s  %*s  %*s  %-*s  Symbol\n# ", NUMBER_WIDTH, "Old", NUMBER_WIDTH,
                "New", NUMBER_WIDTH, "Change", object_width, object_header);
    const int widths[] = {NUMBER_WIDTH, NUMBER_WIDTH, NUMBER_WIDTH, object_width};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        text_repeat(text, '.', (size_t)widths[i]);
        text_add(text, "  ");
    }
    text_add(text, "......\n#\n");
}

static void add_share(struct text *text, bool is_present, double share)
{
    if (is_present)
        text_format(text, "  %*.2f%%", NUMBER_WIDTH - 1, share);
    else
        text_format(text, "  %*s", NUMBER_WIDTH, "-");
}

static void add_row(struct text *text, const struct diff_row *row, int object_width, bool colour)
{
    const struct profile_function *function = row->change->function;
    double growth = row->new - row->old;
    add_share(text, row->change->in_old, row->old);
    add_share(text, row->change->in_new, row->new);
    colour = colour && heat_of(fabs(growth)) != HEAT_COLD;
    if (colour)
        text_add(text, growth > 0 ? "\033[31m" : "\033[32m");
    text_format(text, "  %+*.2f%%%s  %-*s  %s%s\n", NUMBER_WIDTH - 1, growth,
                colour ? "\033[m" : "", object_width, function->object,
                function->name ? function->name : "[unknown]",
                function->is_inlined ? " (inlined)" : "");
}

bool diff_write_table(struct sink *sink, const struct comparison *comparison,
                      const struct profile_event *old_event, const struct profile_event *new_event,
                      const struct diff_style *style, struct error *error)
{
    diff_rows rows = sorted_rows(comparison, style);
    int object_width = (int)strlen(object_header);
    array_each (row, &rows)
        object_width = MAX(object_width, (int)strlen(row->change->function->object));
    if (!style->quiet) {
        add_side(&sink->text, "Old", old_event);
        add_side(&sink->text, "New", new_event);
        add_headers(&sink->text, object_width);
    }
    bool written = true;
    for (size_t i = 0; written && i < rows.count; i++) {
        add_row(&sink->text, &rows.items[i], object_width, style->colour);
        written = sink_flush_if_full(sink, error);
    }
    text_add_char(&sink->text, '\n');
    array_free(&rows);
    return written;
}
