/* The lines of the browser's main view: a table's rows, and the calls opened under them. */
#pragma once

#include "output/report_columns.h"

struct outline_line {
    const struct row *row;
    struct call_node *node; /* NULL in the line of the row itself */
    uint32_t step;          /* within the node; only its first can be opened */
    uint32_t depth;
};

/* Start with the first two members set. After a change to any, or to what is open, list again. */
struct outline {
    const struct histogram *histogram; /* NULL: there are no lines */
    const struct report_style *style;
    const char *object; /* keeps only the rows of this object; or NULL */
    const char *search; /* keeps only the rows that hold this text; or NULL */

    ARRAY(struct outline_line) lines;
    struct call_graph graph;
    struct table roots; /* by row */
    struct table open;  /* nodes, and the headings of a hierarchy */
};

void outline_list(struct outline *outline);
void outline_free(struct outline *outline);

bool outline_can_open(const struct outline_line *line);
bool outline_is_open(const struct outline *outline, const struct outline_line *line);
/* Opens it, and on through each call that is its caller's only one; or all the calls below. */
void outline_open(struct outline *outline, const struct outline_line *line, bool all_below);
/* Opens nothing below it. Returns its node, or NULL for a heading. */
struct call_node *outline_open_alone(struct outline *outline, const struct outline_line *line);
void outline_close(struct outline *outline, const struct outline_line *line);
/* The index of the line that this one is listed under; its own if it is a row's. */
size_t outline_parent(const struct outline *outline, size_t index);

/* Whether all of its samples are in the function of its site. */
static inline bool row_is_of_function(const struct row *row)
{
    int key = sort_order_find(row->histogram->options->order, "sym");
    return key >= 0 && (!row_is_heading(row) || (uint32_t)key <= row->level);
}

const struct site *outline_site(const struct outline_line *line);
/* What a call's share is of. */
uint64_t outline_whole(const struct outline *outline, const struct outline_line *line);
