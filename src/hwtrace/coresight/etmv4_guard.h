/*
 * OpenCSD's decoder of ETMv4 and ETE trusts the order of packets, and crashes on some that damage
 * produces. This sees each packet first, and turns such a one into a packet known to be bad.
 * It may read only the members of a packet that packet_layout.c checks.
 */
#pragma once

#include "hwtrace/coresight/opencsd.h"

#if HAVE_OPENCSD

/* Zeroed memory is the start of a trace. */
struct etmv4_guard {
    bool awaits_address;
    bool has_context;  /* since it began to wait */
    uint32_t atom_run; /* atoms since anything else that a misprediction would undo */
    /* A copy of the state of the decoder's return stack. */
    unsigned return_depth;
    bool pop_pending;
};

/* The decoder has followed an atom, to a branch with these traits or to missing code. */
void etmv4_guard_branch(struct etmv4_guard *guard, bool calls, bool is_indirect);

void etmv4_guard_packet(struct etmv4_guard *guard, const struct trace_unit *unit,
                        ocsd_etmv4_i_pkt *packet);

static inline bool etmv4_is_address(ocsd_etmv4_i_pkt_type type)
{
    return type >= ETM4_PKT_I_ADDR_CTXT_L_32IS0 && type <= ETM4_PKT_I_ADDR_L_64IS1 &&
           type != ETE_PKT_I_TS_MARKER;
}

#endif
