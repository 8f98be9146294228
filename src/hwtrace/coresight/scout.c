#include "hwtrace/coresight/scout.h"

#include "hwtrace/coresight/opencsd.h"

#if HAVE_OPENCSD

#define NOWHERE UINT64_MAX

struct scout {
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
static void end_stretch(struct scout *scout, uint64_t timestamp, uint64_t position)
{
    struct dating dating = {scout->timestamp_position, scout->timestamp, timestamp};
    /* What ran just before a pause in tracing is closer to the timestamp before it. */
    if (scout->timestamp && (scout->restart_position != NOWHERE || !timestamp)) {
        array_push(&scout->found,
                   (struct dating){dating.position, dating.previous, dating.previous});
        dating.position = scout->restart_position;
    }
    array_push(&scout->found, dating);
    scout->timestamp = timestamp;
    scout->timestamp_position = position;
    scout->restart_position = NOWHERE;
}

struct clue {
    uint64_t timestamp;
    bool restarts;
};

static struct clue clue_of(enum etm_protocol protocol, const void *packet)
{
    if (protocol == PROTOCOL_ETMV3) {
        const ocsd_etmv3_pkt *etmv3 = packet;
        bool syncs = etmv3->type == ETM3_PKT_I_SYNC || etmv3->type == ETM3_PKT_I_SYNC_CYCLE;
        return (struct clue){etmv3->type == ETM3_PKT_TIMESTAMP ? etmv3->timestamp : 0,
                             syncs && etmv3->isync_info.reason != iSync_Periodic};
    }
    if (protocol == PROTOCOL_PTM) {
        const ocsd_ptm_pkt *ptm = packet;
        return (struct clue){ptm->type == PTM_PKT_TIMESTAMP ? ptm->timestamp : 0,
                             ptm->type == PTM_PKT_I_SYNC && ptm->i_sync_reason != iSync_Periodic};
    }
    const ocsd_etmv4_i_pkt *etmv4 = packet;
    return (struct clue){etmv4->type == ETM4_PKT_I_TIMESTAMP ? etmv4->ts.timestamp : 0,
                         etmv4->type == ETM4_PKT_I_TRACE_ON || etmv4->type == ETM4_PKT_I_OVERFLOW};
}

static ocsd_datapath_resp_t on_packet(const void *context, ocsd_datapath_op_t operation,
                                      ocsd_trc_index_t index, const void *packet)
{
    struct scout *scout = (struct scout *)context;
    if (operation != OCSD_OP_DATA)
        return OCSD_RESP_CONT;
    struct clue clue = clue_of(scout->protocol, packet);
    uint64_t position = opencsd_position(index, scout->source.position);
    if (clue.timestamp)
        end_stretch(scout, clue.timestamp, position);
    else if (clue.restarts)
        scout->restart_position = MIN(scout->restart_position, position);
    return OCSD_RESP_CONT;
}

struct scout *scout_create(const struct trace_unit *unit, const struct fragment *fragment)
{
    struct scout *scout = NEW(struct scout);
    scout->protocol = unit->protocol;
    scout->restart_position = NOWHERE;
    source_reader_start(&scout->source, fragment, unit->trace_id);
    scout->tree = opencsd_create(unit, &(struct opencsd_callbacks){scout, .on_packet = on_packet});
    if (scout->tree)
        return scout;
    free(scout);
    return NULL;
}

void scout_destroy(struct scout *scout)
{
    if (!scout)
        return;
    opencsd_destroy(scout->tree);
    array_free(&scout->found);
    free(scout);
}

static void look_ahead(struct scout *scout)
{
    struct source_reader *source = &scout->source;
    if (!source_reader_next(source)) {
        end_stretch(scout, 0, NOWHERE);
        scout->finished = true;
        return;
    }
    uint64_t end = source->position + source->size;
    for (struct span bytes = {source->bytes, source->size}; bytes.size;)
        if (!opencsd_feed(scout->tree, end - bytes.size, &bytes))
            opencsd_signal(scout->tree, OCSD_OP_RESET);
    if (source->at_barrier) {
        opencsd_signal(scout->tree, OCSD_OP_RESET);
        scout->restart_position = MIN(scout->restart_position, end);
    }
}

struct dating scout_next(struct scout *scout)
{
    if (scout->taken == scout->found.count)
        scout->taken = scout->found.count = 0;
    while (!scout->found.count && !scout->finished)
        look_ahead(scout);
    return scout->found.count ? scout->found.items[scout->taken++] : (struct dating){NOWHERE};
}

#endif
