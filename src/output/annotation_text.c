#include "output/annotation_text.h"

#include "analysis/annotate/branch_figures.h"

#include <inttypes.h>

/* perf's thresholds for red and green, in percent. */
static const double hot = 5.0;
static const double warm = 0.5;

enum { BRANCH_COLUMN = 36 };

struct layout {
    const struct annotation_style *style;
    int figure_width;
    int figures_width; /* of all events */
    int address_width;
    size_t bytes_width;
    const struct annotated_line *last_source;
};

static void start_remark(struct text *out, const struct layout *layout)
{
    text_repeat(out, ' ', (size_t)layout->figures_width);
    text_add(out, " :");
}

static const char *colour_of(const struct annotation_style *style, double percent)
{
    return !style->colour || percent < warm ? "" : percent >= hot ? "\033[31m" : "\033[32m";
}

/* perf gives an address where it knows no line. */
static void add_place(struct text *out, const struct annotated_line *line,
                      const struct annotation *annotation, const struct annotation_style *style)
{
    if (line->file)
        text_format(out, "%s:%" PRIu32, style->full_paths ? line->file : base_name(line->file),
                    line->line);
    else
        text_format(out, "%s[%" PRIx64 "]", annotation->function->object->name, line->address);
}

static int compare_places(const void *a, const void *b)
{
    const struct annotated_line *left = a;
    const struct annotated_line *right = b;
    if (!left->file || !right->file)
        return left->file || right->file ? ORDER(!left->file, !right->file)
                                         : ORDER(left->address, right->address);
    int order = strcmp(left->file, right->file);
    return order ? order : ORDER(left->line, right->line);
}

static int compare_shares(const void *a, const void *b)
{
    int order = ORDER(((const struct annotated_line *)b)->percent,
                      ((const struct annotated_line *)a)->percent);
    return order ? order : compare_places(a, b);
}

/* A line has the samples of all its instructions, wherever they are. */
static void add_line_summary(struct text *out, const struct annotation *annotation,
                             const struct annotation_style *style)
{
    AUTO_ARRAY ARRAY(struct annotated_line) lines = {0};
    array_each (line, &annotation->lines)
        if (line->weight.samples)
            array_push(&lines, *line);
    array_sort(&lines, compare_places);
    for (size_t i = 1; i < lines.count; i++) {
        if (compare_places(&lines.items[i - 1], &lines.items[i]))
            continue;
        lines.items[i].percent += lines.items[i - 1].percent;
        lines.items[i - 1].percent = 0;
    }
    array_sort(&lines, compare_shares);
    text_format(out, "\nSorted summary for file %s\n", annotation->function->object->path);
    text_add(out, "----------------------------------------------\n\n");
    if (!lines.count || lines.items[0].percent <= warm)
        text_format(out, " Nothing higher than %.1f%%\n", warm);
    for (size_t i = 0; i < lines.count && lines.items[i].percent > warm; i++) {
        const char *colour = colour_of(style, lines.items[i].percent);
        text_format(out, "%s %7.2f ", colour, lines.items[i].percent);
        add_place(out, &lines.items[i], annotation, style);
        text_add(out, *colour ? "\033[m\n" : "\n");
    }
}

static void add_heading(struct text *out, const struct annotation *annotation, const char *event,
                        const struct layout *layout)
{
    const struct annotation_style *style = layout->style;
    const struct function *function = annotation->function;
    size_t start = out->size;
    text_format(
        out, " %-*s|\tSource code & Disassembly of %s for %s (%" PRIu64 " samples, percent: %s)\n",
        layout->figures_width,
        style->show_period    ? "Period"
        : style->show_samples ? "Samples"
                              : "Percent",
        style->full_paths ? function->object->path : function->object->name, event,
        annotation->weight.samples, annotation->percent_type);
    text_repeat(out, '-', out->size - start);
    text_add_char(out, '\n');
    start_remark(out, layout);
    text_format(out, " Bytes from %s, decoded by %s\n", annotation->origin.source,
                annotation->backends);
    if (annotation->origin.caveat) {
        start_remark(out, layout);
        text_format(out, " Warning: %s\n", annotation->origin.caveat);
    }
    start_remark(out, layout);
    text_add_char(out, '\n');
    start_remark(out, layout);
    text_format(out, " %0*" PRIx64 " <%s>:\n", 2 * function->object->arch->word_size,
                function->start, function->name);
}

/* The file and the inlined function are named where they change. */
static void add_source(struct text *out, const struct annotated_line *line, struct layout *layout)
{
    const char *file = line->file ? line->file : "";
    if (!layout->style->full_paths)
        file = base_name(file);
    const struct annotated_line *last = layout->last_source;
    bool names_file = *line->text && *file && (!last || !same_string(last->file, line->file));
    bool names_inlined = line->inlined && (!last || !same_string(last->inlined, line->inlined));
    layout->last_source = line;
    start_remark(out, layout);
    text_add(out, layout->style->colour ? " \033[34m" : " ");
    if (*line->text)
        text_format(out, "%-*" PRIu32 " %s", layout->address_width + 3, line->line, line->text);
    else
        text_format(out, "%s:%" PRIu32, file, line->line);
    text_add(out, layout->style->colour ? "\033[m" : "");
    if (names_file)
        text_format(out, "  // %s", file);
    if (names_inlined)
        text_format(out, "%sinlined %s", names_file ? ", " : "  // ", line->inlined);
    text_add_char(out, '\n');
}

static void add_instruction(struct text *out, const struct annotated_line *line,
                            const struct annotation *annotation, const struct layout *layout)
{
    const struct annotation_style *style = layout->style;
    const char *colour = colour_of(style, line->percent);
    text_add(out, colour);
    array_each (column, &annotation->columns) {
        const struct line_share *share = &column->shares[line - annotation->lines.items];
        if (style->show_period || style->show_samples)
            text_add_unsigned(out,
                              style->show_period ? share->weight.period : share->weight.samples,
                              layout->figure_width);
        else
            text_format(out, "%*.2f", layout->figure_width, share->percent);
    }
    text_add(out, " :   ");
    text_add_hex(out, line->address, layout->address_width);
    text_add(out, ": ");
    if (style->show_bytes) {
        for (size_t i = 0; i < line->bytes.size; i++)
            text_format(out, "%02x ", line->bytes.data[i]);
        text_repeat(out, ' ', 3 * (layout->bytes_width - line->bytes.size) + 1);
    }
    text_add_padded(out, line->text, line->branch ? -BRANCH_COLUMN : 0);
    if (line->branch) {
        text_add(out, "  # ");
        branch_figures_describe(out, line->branch);
    }
    if (style->show_lines && line->file && line->percent > warm) {
        text_add(out, " // ");
        add_place(out, line, annotation, style);
    }
    text_add(out, *colour ? "\033[m\n" : "\n");
}

void render_annotation_text(struct text *out, const struct annotation *annotation,
                            const char *event, const struct annotation_style *style)
{
    struct layout layout = {style, .figure_width = style->show_period ? 12 : 8};
    layout.figures_width = layout.figure_width * (int)annotation->columns.count;
    uint64_t highest = 0;
    array_each (line, &annotation->lines) {
        highest = MAX(highest, line->address);
        layout.bytes_width = MAX(layout.bytes_width, line->bytes.size);
    }
    for (; highest; highest >>= 4)
        layout.address_width++;
    if (style->show_lines)
        add_line_summary(out, annotation, style);
    add_heading(out, annotation, event, &layout);
    array_each (line, &annotation->lines) {
        if (line->kind == ANNOTATED_SOURCE)
            add_source(out, line, &layout);
        else
            add_instruction(out, line, annotation, &layout);
    }
}
