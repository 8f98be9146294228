#include "hwtrace/coresight/lookahead.h"

#include "hwtrace/coresight/opencsd.h"

#if HAVE_OPENCSD

#define NOWHERE UINT64_MAX

struct lookahead {
    enum etm_protocol protocol;
    dcd_tree_handle_t tree;
    struct source_reader source;
    bool finished;
    /* The last timestamp, and where tracing first started afresh after it. */
    uint64_t timestamp;
    uint64_t timestamp_position;
    uint64_t restart_position;
    ARRAY(struct dating) found;
    size_t taken;
};

/* Ends a stretch at a timestamp, or with 0 at the end of the source. */
static void end_stretch(struct lookahead *lookahead, uint64_t timestamp, uint64_t position)
{
    struct dating dating = {lookahead->timestamp_position, lookahead->timestamp, timestamp};
    /* What ran just before a pause in tracing is closer to the timestamp before it. */
    if (lookahead->timestamp && (lookahead->restart_position != NOWHERE || !timestamp)) {
        array_push(&lookahead->found,
                   (struct dating){dating.position, dating.previous, dating.previous});
        dating.position = lookahead->restart_position;
    }
    array_push(&lookahead->found, dating);
    lookahead->timestamp = timestamp;
    lookahead->timestamp_position = position;
    lookahead->restart_position = NOWHERE;
}

struct timing {
    uint64_t timestamp;
    bool restarts;
};

static struct timing timing_of(enum etm_protocol protocol, const void *packet)
{
    if (protocol == PROTOCOL_ETMV3) {
        const ocsd_etmv3_pkt *etmv3 = packet;
        bool syncs = etmv3->type == ETM3_PKT_I_SYNC || etmv3->type == ETM3_PKT_I_SYNC_CYCLE;
        return (struct timing){etmv3->type == ETM3_PKT_TIMESTAMP ? etmv3->timestamp : 0,
                               syncs && etmv3->isync_info.reason != iSync_Periodic};
    }
    if (protocol == PROTOCOL_PTM) {
        const ocsd_ptm_pkt *ptm = packet;
        return (struct timing){ptm->type == PTM_PKT_TIMESTAMP ? ptm->timestamp : 0,
                               ptm->type == PTM_PKT_I_SYNC && ptm->i_sync_reason != iSync_Periodic};
    }
    const ocsd_etmv4_i_pkt *etmv4 = packet;
    return (struct timing){etmv4->type == ETM4_PKT_I_TIMESTAMP ? etmv4->ts.timestamp : 0,
                           etmv4->type == ETM4_PKT_I_TRACE_ON ||
                               etmv4->type == ETM4_PKT_I_OVERFLOW};
}

static ocsd_datapath_resp_t on_packet(const void *context, ocsd_datapath_op_t operation,
                                      ocsd_trc_index_t index, const void *packet)
{
    struct lookahead *lookahead = (struct lookahead *)context;
    if (operation != OCSD_OP_DATA)
        return OCSD_RESP_CONT;
    struct timing timing = timing_of(lookahead->protocol, packet);
    uint64_t position = opencsd_position(index, lookahead->source.position);
    if (timing.timestamp)
        end_stretch(lookahead, timing.timestamp, position);
    else if (timing.restarts)
        lookahead->restart_position = MIN(lookahead->restart_position, position);
    return OCSD_RESP_CONT;
}

struct lookahead *lookahead_create(const struct trace_unit *unit, const struct fragment *fragment)
{
    struct lookahead *lookahead = NEW(struct lookahead);
    lookahead->protocol = unit->protocol;
    lookahead->restart_position = NOWHERE;
    source_reader_start(&lookahead->source, fragment, unit->trace_id);
    lookahead->tree =
        opencsd_create(unit, &(struct opencsd_callbacks){lookahead, .on_packet = on_packet});
    if (lookahead->tree)
        return lookahead;
    free(lookahead);
    return NULL;
}

void lookahead_destroy(struct lookahead *lookahead)
{
    if (!lookahead)
        return;
    opencsd_destroy(lookahead->tree);
    array_free(&lookahead->found);
    free(lookahead);
}

static void read_more(struct lookahead *lookahead)
{
    struct source_reader *source = &lookahead->source;
    if (!source_reader_next(source)) {
        end_stretch(lookahead, 0, NOWHERE);
        lookahead->finished = true;
        return;
    }
    uint64_t end = source->position + source->size;
    for (struct span bytes = {source->bytes, source->size}; bytes.size;)
        if (!opencsd_feed(lookahead->tree, end - bytes.size, &bytes))
            opencsd_signal(lookahead->tree, OCSD_OP_RESET);
    if (source->at_barrier) {
        opencsd_signal(lookahead->tree, OCSD_OP_RESET);
        lookahead->restart_position = MIN(lookahead->restart_position, end);
    }
}

struct dating lookahead_next(struct lookahead *lookahead)
{
    if (lookahead->taken == lookahead->found.count)
        lookahead->taken = lookahead->found.count = 0;
    while (!lookahead->found.count && !lookahead->finished)
        read_more(lookahead);
    return lookahead->found.count ? lookahead->found.items[lookahead->taken++]
                                  : (struct dating){NOWHERE};
}

#endif
