#include "output/branch_cycles.h"

#include "query/branch_counts.h"

#include <inttypes.h>

static const struct {
    const char *header;
    int width;
} columns[] = {
    {"Sampled Cycles%", 15},       {"Sampled Cycles", 14}, {"Avg Cycles%", 11}, {"Avg Cycles", 10},
    {"[Program Block Range]", 70}, {"Shared Object", 20},  {"Source", 6}};

static int compare_cycles(const void *left, const void *right)
{
    const struct branch_total *a = *(const struct branch_total *const *)left;
    const struct branch_total *b = *(const struct branch_total *const *)right;
    return a->sums.cycles != b->sums.cycles ? ORDER(b->sums.cycles, a->sums.cycles) : ORDER(a, b);
}

static void add_place(struct text *out, const struct site *site)
{
    if (site->raw_name)
        text_format(out, "%s+%" PRIu64, site_function(site)->name, site->address - site->start);
    else
        text_format(out, "%#" PRIx64, site->address);
}

static void add_lines(struct text *out, struct source_line first, struct source_line last,
                      bool full_path)
{
    if (!first.file || !last.file) {
        text_add_char(out, '-');
        return;
    }
    text_format(out, "%s:%" PRIu64, full_path ? first.file : base_name(first.file), first.number);
    if (!same_string(first.file, last.file))
        text_format(out, " -> %s:%" PRIu64, full_path ? last.file : base_name(last.file),
                    last.number);
    else if (first.number != last.number)
        text_format(out, " -> %" PRIu64, last.number);
}

static void add_cycles(struct text *out, uint64_t cycles)
{
    if (cycles >= 1000000)
        text_format(out, "%.1fM", (double)cycles / 1e6);
    else if (cycles >= 1000)
        text_format(out, "%.1fK", (double)cycles / 1e3);
    else
        text_add_unsigned(out, cycles, 0);
}

/* Moves the cell to its column. */
static void add_cell(struct text *out, struct text *cell, size_t column,
                     const struct report_style *style)
{
    const char *separator = style->separator;
    for (size_t i = 0; separator && i < cell->size; i++)
        if (cell->data[i] == separator[0] && (uint8_t)separator[0] < 0x80)
            cell->data[i] = '.';
    text_add(out, !column ? "" : separator ? separator : "  ");
    text_add_padded(out, text_string(cell), separator ? 0 : columns[column].width);
    text_add(out, column + 1 == COUNT_OF(columns) ? "\n" : "");
    cell->size = 0;
}

static void add_heading(struct text *out, const struct profile_event *event, uint64_t entries,
                        const struct report_style *style)
{
    AUTO_TEXT struct text cell = {0};
    text_format(out,
                "# Samples: %" PRIu64 " of event '%s'\n# Event count (approx.): %" PRIu64 "\n#\n# ",
                event->total.samples, event->name, entries);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        text_add(&cell, columns[i].header);
        add_cell(out, &cell, i, style);
    }
    if (style->separator)
        return;
    text_add(out, "# ");
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        text_repeat(&cell, '.', (size_t)columns[i].width);
        add_cell(out, &cell, i, style);
    }
    text_add(out, "#\n");
}

static uint64_t average_of(const struct branch_total *total)
{
    return total->sums.cycles / total->sums.timed;
}

static void add_row(struct text *out, const struct branch_total *total, uint64_t cycles,
                    uint64_t averages, const struct profile *profile,
                    const struct report_style *style)
{
    AUTO_TEXT struct text cell = {0};
    text_add(out, style->separator ? "" : "  ");
    text_format(&cell, "%.2f%%", percent_of(total->sums.cycles, cycles));
    add_cell(out, &cell, 0, style);
    add_cycles(&cell, total->sums.cycles);
    add_cell(out, &cell, 1, style);
    text_format(&cell, "%.2f%%", percent_of(average_of(total), averages));
    add_cell(out, &cell, 2, style);
    add_cycles(&cell, average_of(total));
    add_cell(out, &cell, 3, style);
    text_add_char(&cell, '[');
    add_place(&cell, total->start);
    text_add(&cell, " -> ");
    add_place(&cell, total->branch);
    text_add_char(&cell, ']');
    add_cell(out, &cell, 4, style);
    text_add(&cell, total->branch->object->name);
    add_cell(out, &cell, 5, style);
    add_lines(&cell, total->start->code_line, total->branch->code_line,
              profile->options.field_options->full_source_path);
    add_cell(out, &cell, 6, style);
}

static bool add_table(struct text *out, const branch_total_list *totals,
                      const struct profile_event *event, const struct profile *profile,
                      const struct report_style *style)
{
    AUTO_ARRAY ARRAY(const struct branch_total *) rows = {0};
    struct branch_sums all = {0};
    uint64_t listed = 0, averages = 0;
    array_each (total, totals) {
        if (total->event != event)
            continue;
        branch_sums_add(&all, &total->sums);
        if (total->start && total->sums.cycles) {
            array_push(&rows, total);
            listed += total->sums.cycles;
            averages += average_of(total);
        }
    }
    array_sort(&rows, compare_cycles);
    if (all.cycles && !style->quiet)
        add_heading(out, event, all.count, style);
    array_each (row, &rows)
        if (percent_of((*row)->sums.cycles, all.cycles) >= style->percent_limit)
            add_row(out, *row, all.cycles, averages, profile, style);
    if (listed < all.cycles && !style->quiet)
        text_format(out, "#\n# %.2f%% of the cycles end at branches whose block is not known\n",
                    percent_of(all.cycles - listed, all.cycles));
    text_add(out, all.cycles ? "\n" : "");
    return all.cycles;
}

bool render_total_cycles(struct text *out, const struct profile *profile,
                         const struct report_style *style)
{
    AUTO_ARRAY branch_total_list totals = profile_branches(profile);
    bool has_cycles = false;
    array_each (event, &profile->events)
        has_cycles |= add_table(out, &totals, *event, profile, style);
    return has_cycles;
}
