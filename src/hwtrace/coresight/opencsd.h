/* OpenCSD's decode trees, each for the bare bytes of one trace unit. */
#pragma once

#include "hwtrace/coresight/metadata.h"

#if HAVE_OPENCSD
#include <opencsd/c_api/opencsd_c_api.h>

/* Before all else. It is loaded on demand, since its C++ runtime would slow down every start. */
bool opencsd_load(void);

/* A tree has either `on_packet` alone, or all the others. */
struct opencsd_callbacks {
    void *context;
    FnDefPktDataIn on_packet;
    FnTraceElemIn on_element;
    Fn_MemAcc_CB read_code;
    FnDefPktDataMon watch_packet; /* sees a packet before the decoder does */
};

/* NULL if OpenCSD does not support the unit as it was configured. */
dcd_tree_handle_t opencsd_create(const struct trace_unit *unit,
                                 const struct opencsd_callbacks *callbacks);
void opencsd_destroy(dcd_tree_handle_t tree);
/* Empties the tree's own cache of code. Its `on_element` may call this. */
void opencsd_forget_code(dcd_tree_handle_t tree, const struct opencsd_callbacks *callbacks);

/* Consumes some of `bytes`, at least one. False if the tree gave up on them, and needs a reset. */
bool opencsd_feed(dcd_tree_handle_t tree, uint64_t position, struct span *bytes);
/* OCSD_OP_EOT or OCSD_OP_RESET. */
void opencsd_signal(dcd_tree_handle_t tree, ocsd_datapath_op_t operation);

/* OpenCSD gives only the low bits of a position, which lies close to `near`. */
static inline uint64_t opencsd_position(ocsd_trc_index_t index, uint64_t near)
{
    return near + (uint64_t)(int64_t)(int32_t)((uint32_t)index - (uint32_t)near);
}
#endif
