#include "hwtrace/coresight/packet_layout.h"

#include "hwtrace/coresight/opencsd.h"

#if HAVE_OPENCSD

/* clang-format off */
static const uint8_t known_trace[] = {
    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, /* synchronisation */
    0x01, 0x04, 0x05,                      /* trace info: 5 elements are speculative */
    0x02, 0x2a,                            /* timestamp 42 */
    0xf8,                                  /* 3 atoms */
    0x2e, 0x07,                            /* cancel 7 elements */
    0xa5, 0x01, 0x02,                      /* Q, with an address */
};
/* clang-format on */
enum { CHECKED_PACKETS = 5 };

static bool is_as_known(const ocsd_etmv4_i_pkt *packet)
{
    switch (packet->type) {
    case ETM4_PKT_I_TRACE_INFO:
        return packet->curr_spec_depth == 5;
    case ETM4_PKT_I_TIMESTAMP:
        return packet->ts.timestamp == 42;
    case ETM4_PKT_I_ATOM_F3:
        return packet->atom.num == 3;
    case ETM4_PKT_I_CANCEL_F1:
        return packet->cancel_elements == 7;
    case ETM4_PKT_I_Q:
        return packet->Q_pkt.addr_present && packet->Q_pkt.q_count == 2;
    default:
        return false;
    }
}

static ocsd_datapath_resp_t on_packet(const void *context, ocsd_datapath_op_t operation,
                                      ocsd_trc_index_t index, const void *packet)
{
    (void)index;
    *(unsigned *)context += operation == OCSD_OP_DATA && is_as_known(packet);
    return OCSD_RESP_CONT;
}

bool packet_layout_matches(void)
{
    /* A unit with 64-bit timestamps, Q elements and speculation. */
    struct trace_unit unit = {
        .protocol = PROTOCOL_ETMV4, .id0 = 0x28018ea1, .id1 = 0x4100f421, .id8 = 8};
    unsigned matches = 0;
    dcd_tree_handle_t tree =
        opencsd_create(&unit, &(struct opencsd_callbacks){&matches, .on_packet = on_packet});
    for (struct span rest = {known_trace, sizeof known_trace}; tree && rest.size;)
        opencsd_feed(tree, sizeof known_trace - rest.size, &rest);
    opencsd_destroy(tree);
    return matches == CHECKED_PACKETS;
}

#endif
