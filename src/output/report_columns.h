/* The columns of a report's table, for the text and for the browser. */
#pragma once

#include "output/graph_text.h"

struct report_style {
    struct graph_style graph;
    double percent_limit;
    const char *separator; /* NULL: aligned columns */
    const char *time;      /* the --time that was given, or NULL */
    bool show_samples;
    bool show_period;
    bool quiet; /* rows only */
    bool colour;
    bool elided[SORT_KEY_LIMIT]; /* keys for which the filters leave one value */
};

enum column_kind { COLUMN_CHILDREN, COLUMN_SELF, COLUMN_SAMPLES, COLUMN_PERIOD, COLUMN_KEY };

struct column {
    enum column_kind kind;
    const char *header;
    size_t key;
    size_t width; /* of a number, for all events of the group together */
};

struct columns {
    struct column items[COLUMN_KEY + SORT_KEY_LIMIT];
    size_t count;
};

struct columns report_columns(const struct histogram *histogram, const struct report_style *style);
/* Of a percentage column. */
double column_percent(const struct column *column, const struct row *row, size_t event);
/* One event's number, right-aligned if `aligned`; or the cell of a key. */
void column_add_value(struct text *text, const struct column *column, const struct row *row,
                      size_t event, bool aligned);
bool row_is_shown(const struct row *row, const struct report_style *style);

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
