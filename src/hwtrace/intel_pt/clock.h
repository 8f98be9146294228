/* Time and cycles from the timing packets, by the arithmetic of perf, whose times people know. */
#pragma once

#include "hwtrace/intel_pt/packets.h"

#if HAVE_LIBIPT
/* Zeroed memory, with a reference, knows no time yet. Times are TSC values. */
struct pt_clock {
    uint64_t reference; /* gives the top byte, which packets lack */
    uint64_t now;
    uint64_t last_tsc;

    bool has_crystal;
    bool mtc_is_partial;
    uint8_t last_mtc;
    uint64_t crystal_origin;
    uint64_t crystal_ticks; /* since then */

    unsigned ratio;         /* of the core's clock to the bus's */
    double ticks_per_cycle; /* measured up to the next MTC; 0: go by the ratio */
    uint64_t cycle_origin;
    uint64_t cycles_since;
    size_t cyc_end;  /* the offset after the last CYC */
    bool counts;     /* tracing is enabled, so cycles belong to the traced code */
    uint64_t cycles; /* that nobody has taken yet */
};

/* Takes a TSC, TMA, MTC, CYC or CBR that started at `offset`. May read ahead. */
void clock_take(struct pt_clock *clock, const struct intel_pt *pt, struct packets *packets,
                struct packet packet, size_t offset);
#endif
