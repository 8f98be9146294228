/* The gaps of a trace, totalled by cause and object. Zeroed memory is empty. */
#pragma once

#include "hwtrace/flow.h"
#include "hwtrace/trace.h"

struct gap_totals {
    struct table totals;
    ARRAY(struct trace_gap) sorted; /* by gap_totals_report() */
};

void gap_totals_add(struct gap_totals *totals, const struct flow_gap *gap);
/* Sorts them, most frequent first, and adds a note for each kind. */
void gap_totals_report(struct gap_totals *totals, struct notes *notes);
void gap_totals_free(struct gap_totals *totals);
