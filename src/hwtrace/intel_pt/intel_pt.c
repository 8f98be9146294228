/* The decoder for Intel Processor Trace. */
#include "hwtrace/intel_pt/cursor.h"

#include "perfdata/side_band.h"

#if HAVE_LIBIPT

/* A PSB's timestamp comes within this many bytes. */
enum { STATUS_SIZE = 128 };

static struct intel_pt *pt_of(struct trace_hardware *hardware)
{
    return (struct intel_pt *)hardware;
}

static struct trace_hardware *create(struct reader metadata, struct error *error)
{
    return (struct trace_hardware *)intel_pt_parse(metadata, error);
}

static void destroy(struct trace_hardware *hardware)
{
    intel_pt_free(pt_of(hardware));
}

static void inspect(struct trace_hardware *hardware, const struct trace_setup *setup)
{
    intel_pt_inspect(pt_of(hardware), setup);
}

static void configure(struct trace_hardware *hardware, const struct trace_setup *setup)
{
    intel_pt_add_events(pt_of(hardware), setup);
}

static void observe(struct trace_hardware *hardware, const struct record *record)
{
    struct intel_pt *pt = pt_of(hardware);
    streams_observe(&pt->streams, record, pt->per_cpu);
    struct reader body = record_body(record);
    if (record->type == RECORD_AUX_OUTPUT_HW_ID && record->event)
        array_push(&pt->counters, (struct counter_owner){read_u64(&body), record->time, record->cpu,
                                                         record->tid, record->event});
}

static void note_switch_address(void *context, const struct symbol *symbol)
{
    if (same_string(symbol->name, "__switch_to"))
        *(uint64_t *)context = symbol->start;
}

static void find_switch_address(struct intel_pt *pt, struct resolver *resolver,
                                const struct timeline *timeline)
{
    struct view view = timeline_view(timeline, 0, UINT64_MAX);
    if (!pt->per_cpu || !pt->traces_kernel || !timeline->switches.count || !view.kernel->core)
        return;
    struct object *kernel =
        resolver_place(resolver, &view, MODE_KERNEL, view.kernel->core->start).object;
    if (kernel->ops->each_symbol)
        kernel->ops->each_symbol(kernel, note_switch_address, &pt->switch_address);
}

static uint64_t first_timestamp(const struct intel_pt *pt, const struct slice *slice)
{
    uint8_t bytes[STATUS_SIZE];
    size_t size = (size_t)MIN(sizeof bytes, slice->end - slice->start);
    streams_read(&pt->streams, slice, bytes, size);
    struct packets packets;
    packets_open(&packets, pt, (struct span){bytes, size});
    struct pt_clock clock = {slice->reference};
    struct packet packet;
    do
        packet = packets_next(&packets);
    while (packet.type > PACKET_BAD && packet.type != PACKET_TSC);
    if (packet.type == PACKET_TSC)
        clock_take(&clock, pt, &packets, packet, SIZE_MAX);
    packets_close(&packets);
    return clock.now;
}

static int compare_pieces(const void *first, const void *second)
{
    const struct piece *a = first, *b = second;
    uint64_t a_order = ((const struct slice *)a->fragment)->order;
    uint64_t b_order = ((const struct slice *)b->fragment)->order;
    if (a_order != b_order)
        return ORDER(a_order, b_order);
    return a->fragment->position != b->fragment->position
               ? ORDER(a->fragment->position, b->fragment->position)
               : ORDER(a->source, b->source);
}

static void cut(struct trace_hardware *hardware, struct resolver *resolver,
                const struct timeline *timeline, piece_list *pieces)
{
    struct intel_pt *pt = pt_of(hardware);
    const struct arch *arch = resolver_context(resolver)->arch;
    pt->is_64_bit = !arch || arch->word_size == 8;
    find_switch_address(pt, resolver, timeline);
    streams_cut(&pt->streams, timeline, hardware->snapshot);
    const struct slice *previous = NULL;
    array_each (slice, &pt->streams.slices) {
        bool follows =
            previous && previous->fragment.cpu == slice->fragment.cpu &&
            (!slice->fragment.per_thread || previous->fragment.tid == slice->fragment.tid);
        slice->timestamp = hardware->has_timestamps ? first_timestamp(pt, slice) : 0;
        slice->order = MAX(slice->timestamp, follows ? previous->order : 0);
        if (!slice->timestamp)
            slice->timestamp = slice->order;
        array_push(pieces, (struct piece){&slice->fragment, pieces->count, slice->fragment.cpu,
                                          slice->window});
        previous = slice;
    }
    array_sort(pieces, compare_pieces);
}

const struct trace_decoder intel_pt_decoder = {
    .create = create,
    .destroy = destroy,
    .inspect = inspect,
    .configure = configure,
    .observe = observe,
    .cut = cut,
    .open = cursor_open,
    .advance = cursor_advance,
    .close = cursor_close,
    .instruction_size = x86_instruction_size,
    .name = "intel_pt",
    .profile_letters = "ige",
};

#endif
