/* The decoder for Arm CoreSight: ETMv3, PTM, ETMv4 and ETE. */
#include "hwtrace/coresight/elements.h"
#include "hwtrace/coresight/lookahead.h"

#if HAVE_OPENCSD

/* Less than this is padding, or the tail of a source that another fragment began. */
enum { SMALLEST_LOSS = 256 };

struct trace_cursor {
    struct element_reader elements;
    struct source_reader source;
    struct lookahead *lookahead; /* NULL if timestamps are of no use */
    struct dating upcoming;
};

static const struct coresight *coresight_of(const struct trace_hardware *hardware)
{
    return (const struct coresight *)hardware;
}

static struct trace_hardware *create(struct reader metadata, struct error *error)
{
    return (struct trace_hardware *)coresight_parse(metadata, error);
}

static void destroy(struct trace_hardware *hardware)
{
    coresight_free((struct coresight *)hardware);
}

static void observe(struct trace_hardware *hardware, const struct record *record)
{
    coresight_observe((struct coresight *)hardware, record);
}

static bool add_piece(const struct coresight *coresight, const struct fragment *fragment,
                      const struct trace_unit *unit, piece_list *pieces)
{
    if (unit)
        array_push(pieces,
                   (struct piece){fragment, (size_t)(unit - coresight->units.items), unit->cpu});
    return unit;
}

static bool split(const struct trace_hardware *hardware, const struct fragment *fragment,
                  piece_list *pieces)
{
    const struct coresight *coresight = coresight_of(hardware);
    if (fragment_is_raw(fragment)) {
        /* A thread's buffer may not tell the CPU; those that write raw trace are all alike. */
        const struct trace_unit *unit = fragment->cpu < 0
                                            ? coresight->units.items
                                            : coresight_unit_of_cpu(coresight, fragment->cpu);
        return add_piece(coresight, fragment, unit, pieces);
    }
    uint8_t ids[TRACE_ID_LIMIT];
    size_t count = fragment_trace_ids(fragment, ids);
    bool all_known = true;
    for (size_t i = 0; i < count; i++)
        all_known &= add_piece(coresight, fragment,
                               coresight_unit_of_id(coresight, fragment->cpu, ids[i]), pieces);
    return all_known;
}

static struct trace_cursor *open_piece(const struct trace_hardware *hardware,
                                       struct flow_writer *writer)
{
    const struct piece *piece = writer->piece;
    const struct trace_unit *unit = &coresight_of(hardware)->units.items[piece->source];
    struct trace_cursor *cursor = NEW(struct trace_cursor);
    if (!element_reader_open(&cursor->elements, unit, writer)) {
        free(cursor);
        return NULL;
    }
    cursor->elements.quickness = coresight_of(hardware)->quickness;
    source_reader_start(&cursor->source, piece->fragment, unit->trace_id);
    if (writer->piece->timestamps != TIMESTAMPS_IGNORED && unit->has_timestamps)
        cursor->lookahead = lookahead_create(unit, piece->fragment);
    cursor->upcoming =
        cursor->lookahead ? lookahead_next(cursor->lookahead) : (struct dating){UINT64_MAX};
    return cursor;
}

static void close_piece(struct trace_cursor *cursor)
{
    opencsd_destroy(cursor->elements.tree);
    lookahead_destroy(cursor->lookahead);
    free(cursor);
}

static void catch_up_in_time(struct trace_cursor *cursor)
{
    struct element_reader *elements = &cursor->elements;
    for (; cursor->upcoming.position <= elements->position;
         cursor->upcoming = lookahead_next(cursor->lookahead))
        if (flow_set_timestamps(elements->writer, cursor->upcoming.previous, cursor->upcoming.next))
            opencsd_forget_code(elements->tree, &elements->callbacks);
}

static bool advance(struct trace_cursor *cursor)
{
    struct element_reader *elements = &cursor->elements;
    struct source_reader *source = &cursor->source;
    if (!source_reader_next(source)) {
        opencsd_signal(elements->tree, OCSD_OP_EOT);
        if (!elements->ever_in_sync && source->position >= SMALLEST_LOSS)
            flow_add_gap(elements->writer, REASON_TRACE_SYNC_LOST, 0);
        return false;
    }
    for (size_t done = 0; done < source->size;) {
        elements->position = source->position + done;
        catch_up_in_time(cursor);
        size_t size =
            (size_t)MIN(source->size - done, cursor->upcoming.position - elements->position);
        struct span bytes = {source->bytes + done, size};
        if (!opencsd_feed(elements->tree, elements->position, &bytes))
            element_reader_reset(elements,
                                 elements->in_sync ? REASON_TRACE_SYNC_LOST : REASON_NONE);
        done += size - bytes.size;
    }
    if (source->at_barrier)
        element_reader_reset(elements, REASON_TRACE_OVERFLOW);
    return true;
}

static void inspect(struct trace_hardware *hardware, const struct trace_setup *setup)
{
    hardware->has_flow = true;
    ((struct coresight *)hardware)->quickness = setup->itrace->quickness;
}

static size_t instruction_size(enum instruction_set set, struct span code)
{
    return set == INSTRUCTIONS_THUMB && (code.size < 2 || code.data[1] < 0xe8) ? 2 : 4;
}

const struct trace_decoder coresight_decoder = {
    .create = create,
    .destroy = destroy,
    .inspect = inspect,
    .observe = observe,
    .split = split,
    .open = open_piece,
    .advance = advance,
    .close = close_piece,
    .instruction_size = instruction_size,
    .name = "cs_etm",
};

#endif
