/* The columns of a report's table, for the text and for the browser. */
#pragma once

#include "output/graph_text.h"

struct report_style {
    struct graph_style graph;
    double percent_limit;
    const char *separator; /* NULL: aligned columns */
    const char *time;      /* the --time that was given, or NULL */
    bool by_weight;        /* periods are latencies */
    bool quiet;            /* rows only */
    bool colour;
    field_list elided;      /* keys for which the filters leave one value */
    ARRAY(uint32_t) widths; /* of the first columns; 0 leaves one as it is */
};

struct column {
    struct term term;
    const char *header;
    size_t width;  /* of a number, for all events of the group together */
    bool is_fixed; /* longer values are cut */
};

typedef ARRAY(struct column) column_list;

/* In a hierarchy, the numbers come first. The caller frees the list. */
column_list report_columns(const struct histogram *histogram, const struct report_style *style);
/* Of a column of shares. */
double column_percent(const struct column *column, const struct row *row, size_t event);
/* One event's number, right-aligned if `aligned`; or the value of a key. */
void column_add_value(struct text *text, const struct column *column, const struct row *row,
                      size_t event, bool aligned);
bool row_is_shown(const struct row *row, const struct report_style *style);

static inline bool column_is_share(const struct column *column)
{
    return !column->term.field && measure_is_share(column->term.measure);
}

/* In a hierarchy, a row shows one key. */
static inline bool row_has_column(const struct row *row, const struct column *column)
{
    return !row->histogram->options->hierarchy || !column->term.field ||
           column->term.key == row->level;
}

/* "Command / Shared Object / Symbol" */
void hierarchy_add_header(struct text *text, const struct histogram *histogram);
/* "Samples: 4K of event 'cycles'" */
void histogram_add_title(struct text *text, const struct histogram *histogram);
uint64_t histogram_event_count(const struct histogram *histogram);

enum heat { HEAT_COLD, HEAT_WARM, HEAT_HOT };

/* With perf's bounds. */
static inline enum heat heat_of(double percent)
{
    if (percent >= 5)
        return HEAT_HOT;
    return percent > 0.5 ? HEAT_WARM : HEAT_COLD;
}
