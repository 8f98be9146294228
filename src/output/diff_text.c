#include "output/diff_text.h"

#include "output/report_columns.h"

#include <inttypes.h>
#include <math.h>

enum { SHARE_WIDTH = 8, NUMBER_WIDTH = 14 };

static const char object_header[] = "Shared Object";

struct diff_row {
    const struct change *change;
    struct share old;
    struct share new;
    long double rank; /* NAN if the method gives no number */
};

struct diff_table {
    const struct diff_style *style;
    bool has_one_unit; /* the two events' periods can be compared */
    int object_width;
    ARRAY(struct diff_row) rows;
};

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    int order = ORDER(!!isnan(a->rank), !!isnan(b->rank));
    if (!order)
        order = ORDER(b->rank, a->rank);
    if (!order)
        order = ORDER(b->new.percent, a->new.percent);
    return order ? order : site_function_compare(a->change->function, b->change->function);
}

static long double rank_of(const struct diff_row *row, const struct diff_style *style)
{
    /* A whole number, so that rounding cannot decide between equal changes. */
    long double growth = roundl((row->new.percent - row->old.percent) * 1e9L);
    if (style->method == DIFF_DELTA || style->method == DIFF_DELTA_ABS)
        return style->method == DIFF_DELTA ? growth : fabsl(growth);
    if (!row->old.period || !row->change->new.is_present)
        return NAN;
    long double old = row->old.period, new = row->new.period;
    return style->method == DIFF_RATIO ? new / old
                                       : new * style->new_weight - old * style->old_weight;
}

static void list_rows(struct diff_table *table, const change_list *changes)
{
    const struct diff_style *style = table->style;
    array_each (change, changes) {
        struct diff_row row = {change, style->children ? change->old.total : change->old.self,
                               style->children ? change->new.total : change->new.self};
        row.rank = rank_of(&row, style);
        if ((!change->old.is_present && !change->new.is_present) ||
            fabs(row.new.percent - row.old.percent) < style->percent_limit)
            continue;
        array_push(&table->rows, row);
        table->object_width = MAX(table->object_width, (int)strlen(change->function->object));
    }
    array_sort(&table->rows, compare_rows);
}

static void add_side(struct text *text, const char *side, const struct profile_event *event)
{
    text_format(text, "# %s: %" PRIu64 " samples of event '%s', event count %" PRIu64 "\n", side,
                event->counts.samples, event->name, event_whole(event));
}

static void add_headers(struct text *text, const struct diff_table *table)
{
    struct header {
        const char *text;
        int width;
    };
    static const struct header of_deltas[] = {
        {"Old", SHARE_WIDTH},        {"New", SHARE_WIDTH},
        {"Change", SHARE_WIDTH},     {"Period change", NUMBER_WIDTH},
        {"Growth", SHARE_WIDTH + 1}, {0}};
    enum diff_method method = table->style->method;
    const struct header of_perf[] = {
        {"Baseline", SHARE_WIDTH},
        {method == DIFF_RATIO ? "Ratio" : "Weighted diff", NUMBER_WIDTH},
        {0}};
    AUTO_TEXT struct text dots = {0};
    text_add(text, "#\n# ");
    for (const struct header *at = method >= DIFF_RATIO ? of_perf : of_deltas; at->text; at++) {
        text_format(text, "%*s  ", at->width, at->text);
        text_repeat(&dots, '.', (size_t)at->width);
        text_add(&dots, "  ");
    }
    text_repeat(&dots, '.', (size_t)table->object_width);
    text_format(text, "%-*s  Symbol\n# %s  ......\n#\n", table->object_width, object_header,
                text_string(&dots));
}

static void add_share(struct text *text, bool is_present, double share, const char *absent)
{
    if (is_present)
        text_format(text, "  %*.2f%%", SHARE_WIDTH - 1, share);
    else
        text_format(text, "  %*s", SHARE_WIDTH, absent);
}

static void add_deltas(struct text *text, const struct diff_table *table,
                       const struct diff_row *row)
{
    double growth = row->new.percent - row->old.percent;
    add_share(text, row->change->old.is_present, row->old.percent, "-");
    add_share(text, row->change->new.is_present, row->new.percent, "-");
    bool colour = table->style->colour && heat_of(fabs(growth)) != HEAT_COLD;
    if (colour)
        text_add(text, growth > 0 ? "\033[31m" : "\033[32m");
    text_format(text, "  %+*.2f%%%s", SHARE_WIDTH - 1, growth, colour ? "\033[m" : "");
    long double more = (long double)row->new.period - row->old.period;
    if (table->has_one_unit)
        text_format(text, "  %+*.0Lf", NUMBER_WIDTH, more);
    else
        text_format(text, "  %*s", NUMBER_WIDTH, "-");
    if (table->has_one_unit && row->old.period)
        text_format(text, "  %+*.2Lf%%", SHARE_WIDTH, 100 * more / row->old.period);
    else
        text_format(text, "  %*s", SHARE_WIDTH + 1, "-");
}

static void add_row(struct text *text, const struct diff_table *table, const struct diff_row *row)
{
    const struct site_function *function = row->change->function;
    enum diff_method method = table->style->method;
    char mark[] = {'[', function->mark, ']', ' ', '\0'};
    if (method < DIFF_RATIO) {
        add_deltas(text, table, row);
        mark[0] = '\0';
    } else {
        add_share(text, row->change->old.is_present, row->old.percent, "");
        if (isnan(row->rank))
            text_format(text, "  %*s", NUMBER_WIDTH, row->change->new.is_present ? "N/A" : "");
        else
            text_format(text, "  %*.*Lf", NUMBER_WIDTH, method == DIFF_RATIO ? 6 : 0, row->rank);
    }
    text_format(text, "  %-*s  %s%s%s\n", table->object_width, function->object, mark,
                function->name ? function->name : "[unknown]",
                function->is_inlined ? " (inlined)" : "");
}

bool diff_write_table(struct text_writer *writer, const change_list *changes,
                      const struct profile_event *old_event, const struct profile_event *new_event,
                      const struct diff_style *style, struct error *error)
{
    struct diff_table table = {style,
                               old_event->attr.type == new_event->attr.type &&
                                   old_event->attr.config == new_event->attr.config,
                               (int)strlen(object_header)};
    table.has_one_unit |= same_string(old_event->name, new_event->name);
    list_rows(&table, changes);
    if (!style->quiet) {
        add_side(&writer->text, "Old", old_event);
        add_side(&writer->text, "New", new_event);
        add_headers(&writer->text, &table);
    }
    bool written = true;
    for (size_t i = 0; written && i < table.rows.count; i++) {
        add_row(&writer->text, &table, &table.rows.items[i]);
        written = text_writer_flush_if_full(writer, error);
    }
    text_add_char(&writer->text, '\n');
    array_free(&table.rows);
    return written;
}
