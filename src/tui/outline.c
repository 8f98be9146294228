#include "tui/outline.h"

void outline_free(struct outline *outline)
{
    array_free(&outline->lines);
    call_graph_free(&outline->graph);
    table_free(&outline->roots);
    table_free(&outline->open);
}

/* NULL for a row that was never opened. */
static struct call_node *node_of(const struct outline *outline, const struct outline_line *line)
{
    return line->node ? line->node : table_get(&outline->roots, (uintptr_t)line->row);
}

static bool node_is_open(const struct outline *outline, const void *node)
{
    return node && table_get(&outline->open, (uintptr_t)node);
}

/* Small calls are hidden as in the text, but a row that the user opens always shows something. */
static void expand(struct outline *outline, const struct row *row, struct call_node *node)
{
    struct call_threshold threshold = graph_threshold(&outline->style->graph, row);
    double of_row = (double)row_period(row, 0) * outline->style->graph.threshold / 100;
    if ((double)threshold.period > of_row)
        threshold.period = (uint64_t)of_row;
    call_graph_expand(&outline->graph, node, threshold);
}

static void list_calls(struct outline *outline, const struct row *row,
                       const struct call_node *caller, uint32_t depth)
{
    for (size_t i = 0; i < caller->child_count; i++) {
        struct call_node *node = &caller->children[i];
        expand(outline, row, node);
        array_push(&outline->lines, (struct outline_line){row, node, 0, depth});
        if (!node_is_open(outline, node))
            continue;
        for (uint32_t step = 1; step < node->length; step++)
            array_push(&outline->lines, (struct outline_line){row, node, step, depth});
        list_calls(outline, row, node, depth + 1);
    }
}

/* As in perf, the search is for symbols; but in a table without them, for anything. */
static bool holds_text(const struct row *row, const char *wanted, struct text *scratch)
{
    const struct sort_order *order = row->histogram->options->order;
    int symbol = sort_order_find(order, "sym");
    for (size_t key = 0; key < order->keys.count; key++) {
        if (symbol >= 0 && key != (size_t)symbol)
            continue;
        scratch->size = 0;
        row_add_value(scratch, row, key);
        if (strcasestr(text_string(scratch), wanted))
            return true;
    }
    return false;
}

static bool is_wanted(const struct outline *outline, const struct row *row, struct text *scratch)
{
    return (!outline->object || same_string(row->site->object->name, outline->object)) &&
           (!outline->search || holds_text(row, outline->search, scratch));
}

/* While rows are filtered, a heading is listed only above one that is wanted, and is open. */
static void list_headings(struct outline *outline, const struct row *heading, struct table *listed)
{
    if (!heading || !table_first_sight(listed, (uintptr_t)heading))
        return;
    list_headings(outline, heading->parent, listed);
    array_push(&outline->lines, (struct outline_line){heading, .depth = heading->level});
}

static bool is_under_open_headings(const struct outline *outline, const struct row *row)
{
    while ((row = row->parent))
        if (!node_is_open(outline, row))
            return false;
    return true;
}

void outline_list(struct outline *outline)
{
    AUTO_TEXT struct text scratch = {0};
    AUTO(table_free) struct table headings = {0};
    bool is_filtered = outline->object || outline->search;
    outline->lines.count = 0;
    if (!outline->histogram)
        return;
    array_each (item, &outline->histogram->rows) {
        struct outline_line line = {*item, .depth = (*item)->level};
        if (!row_is_shown(line.row, outline->style) ||
            !(is_filtered ? !row_is_heading(line.row) && is_wanted(outline, line.row, &scratch)
                          : is_under_open_headings(outline, line.row)))
            continue;
        if (is_filtered)
            list_headings(outline, line.row->parent, &headings);
        array_push(&outline->lines, line);
        if (!row_is_heading(line.row) && outline_is_open(outline, &line))
            list_calls(outline, line.row, node_of(outline, &line), line.depth + 1);
    }
}

bool outline_can_open(const struct outline_line *line)
{
    if (!line->node)
        return line->row->chains || row_is_heading(line->row);
    return !line->step && (line->node->length > 1 || line->node->child_count);
}

/* What stands for the line in `open`. */
static const void *handle_of(const struct outline *outline, const struct outline_line *line)
{
    return row_is_heading(line->row) ? (const void *)line->row : node_of(outline, line);
}

bool outline_is_open(const struct outline *outline, const struct outline_line *line)
{
    if (row_is_heading(line->row) && (outline->object || outline->search))
        return true;
    return !line->step && node_is_open(outline, handle_of(outline, line));
}

static void open_heading(struct outline *outline, const struct row *heading, bool all_below)
{
    table_put(&outline->open, (uintptr_t)heading, outline);
    const row_list *rows = &outline->histogram->rows;
    for (size_t i = heading->position + 1;
         all_below && i < rows->count && rows->items[i]->level > heading->level; i++)
        outline_open(outline, &(struct outline_line){rows->items[i]},
                     !row_is_heading(rows->items[i]));
}

struct call_node *outline_open_alone(struct outline *outline, const struct outline_line *line)
{
    if (row_is_heading(line->row)) {
        open_heading(outline, line->row, false);
        return NULL;
    }
    if (!node_of(outline, line))
        table_put(&outline->roots, (uintptr_t)line->row,
                  call_graph_root(&outline->graph, line->row));
    struct call_node *node = node_of(outline, line);
    expand(outline, line->row, node);
    table_put(&outline->open, (uintptr_t)node, node);
    return node;
}

void outline_open(struct outline *outline, const struct outline_line *line, bool all_below)
{
    if (row_is_heading(line->row)) {
        open_heading(outline, line->row, all_below);
        return;
    }
    struct call_node *node = outline_open_alone(outline, line);
    if (all_below || node->child_count == 1)
        for (size_t i = 0; i < node->child_count; i++)
            outline_open(outline, &(struct outline_line){line->row, &node->children[i]}, all_below);
}

void outline_close(struct outline *outline, const struct outline_line *line)
{
    if (outline_is_open(outline, line))
        table_remove(&outline->open, (uintptr_t)handle_of(outline, line));
}

size_t outline_parent(const struct outline *outline, size_t index)
{
    const struct outline_line *lines = outline->lines.items, *line = &lines[index];
    if (line->step)
        return index - line->step;
    while (index && lines[index].depth && (lines[index].depth >= line->depth || lines[index].step))
        index--;
    return index;
}

const struct site *outline_site(const struct outline_line *line)
{
    return line->node ? line->node->sites[line->step]->site : line->row->site;
}

uint64_t outline_whole(const struct outline *outline, const struct outline_line *line)
{
    if (outline->style->graph.layout != GRAPH_FRACTAL)
        return histogram_whole(outline->histogram, 0);
    const struct call_node *caller = line->node->parent;
    return caller->total.period - caller->own.period;
}
