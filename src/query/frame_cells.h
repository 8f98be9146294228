/* What a profile's frames and entries are in a table: cells of its rows, and sites of its graphs.
 */
#pragma once

#include "base/intern.h"
#include "query/histogram.h"

struct frame_cells {
    struct histograms *result;
    bool has_symbol_key;
    bool context_is_of_thread;
    uint32_t site_count;
    struct interner sites, cells;
    /* By the profile's indices. */
    struct frame_facts *frames;
    const struct cell **thread_contexts;
};

/* Each but the first is made on first use. */
struct frame_facts {
    struct keyed_site *symbol; /* its function; if it has none, its address */
    const struct call_site *site;
    const struct cell *sampled_place;
    const struct cell *caller_place;
};

struct frame_cells frame_cells_of(struct histograms *result);
/* What the functions below have returned lives on, in the histograms. */
void frame_cells_free(struct frame_cells *cells);

/* Equal cells, and equal sites, have equal addresses. Asking again for a cell only reads. */
const struct cell *context_of(struct frame_cells *cells, const struct profile_entry *entry);
const struct cell *sampled_place(struct frame_cells *cells, const struct profile_frame *frame);
const struct cell *caller_place(struct frame_cells *cells, const struct profile_frame *frame);
/* Sites are numbered in the order in which they are asked for. */
const struct call_site *site_of(struct frame_cells *cells, const struct profile_frame *frame);

/* A slot that follows each place, for intern_at(). */
static inline void **first_row_of(const struct frame_cells *cells, const struct cell *place)
{
    return (void **)(place + cells->result->options.order.count);
}
