/* Reads the packets of a slice, and works out what each means among its neighbours. */
#include "hwtrace/intel_pt/cursor.h"

#include <inttypes.h>
#include <limits.h>

#if HAVE_LIBIPT

/* Room for the next slice's first PSB+, and for the packet that tells whether to believe it. */
enum { LOOKAHEAD_SIZE = 512 };
enum { PACKETS_PER_ADVANCE = 64, LONGEST_PACKET = 16, LOOKAHEAD_PACKETS = 64 };

static bool walks(const struct trace_cursor *cursor)
{
    return cursor->pt->traces_branches && !cursor->pt->quickness;
}

static void take_timing(struct trace_cursor *cursor, struct packet packet, size_t offset)
{
    uint64_t before = cursor->clock.now;
    clock_take(&cursor->clock, cursor->pt, &cursor->packets, packet, offset);
    if (cursor->clock.now < before)
        cursor->latest_time = 0;
    if (cursor->clock.now != before || packet.type == PACKET_TSC)
        cursor->since_clock = 0;
    cursor->clock_moved |= cursor->clock.now != before || cursor->clock.cycles;
    if (cursor->pt->wants_clock && cursor->clock.now != before) {
        if (!cursor->writer->context_written)
            walk_catch_up(cursor);
        flow_add(cursor->writer, (struct step){.kind = STEP_CLOCK, .value = cursor->clock.now});
    }
}

/* Passes over the packets that only set state for what follows. */
static inline struct packet next_packet(struct trace_cursor *cursor)
{
    for (;;) {
        size_t offset = cursor->packets.offset;
        struct packet packet = packets_next(&cursor->packets);
        if (offset < cursor->end && cursor->packets.offset > cursor->end)
            packet.type = PACKET_BAD;
        if (cursor->writer->logs && packet.type > PACKET_IGNORED)
            flow_log(cursor->writer, "%08" PRIx64 ": %s %#" PRIx64 " (%u)",
                     cursor->slice->start + offset, packet_name(packet.type), packet.value,
                     packet.count);
        if (packet.type >= PACKET_TSC && packet.type <= PACKET_CBR)
            take_timing(cursor, packet, offset);
        else if (packet.type == PACKET_PAGING)
            cursor->next_in_guest = packet.value;
        else if (packet.type == PACKET_IGNORED && offset == cursor->clock.cyc_end)
            cursor->clock.cyc_end = cursor->packets.offset;
        if (packet.type == PACKET_MODE)
            cursor->next_set = (enum instruction_set)packet.value;
        if (packet.type != PACKET_IGNORED &&
            (packet.type < PACKET_PAGING || packet.type >= PACKET_CBR))
            return packet;
    }
}

/* The next packet that is about the flow of control, without reading it. */
static struct packet peek(struct trace_cursor *cursor)
{
    struct packets ahead = cursor->packets;
    struct packet packet = {PACKET_IGNORED};
    for (int i = 0;
         i < LOOKAHEAD_PACKETS && (packet.type == PACKET_IGNORED || packet.type >= PACKET_MODE);
         i++)
        packet = packets_next(&ahead);
    packets_rewind(&cursor->packets);
    return packet;
}

static void take_side_packet(struct trace_cursor *cursor, struct packet packet);

static struct packet next_flow_packet(struct trace_cursor *cursor)
{
    struct packet packet;
    while ((packet = next_packet(cursor)).type >= PACKET_MODE)
        take_side_packet(cursor, packet);
    return packet;
}

bool cursor_deferred_target(struct trace_cursor *cursor, struct packet *packet)
{
    *packet = peek(cursor);
    cursor->is_over = packet->type == PACKET_END && cursor->slice->end == cursor->slice->limit;
    if (packet->type != PACKET_TIP)
        return false;
    *packet = next_flow_packet(cursor);
    cursor->waiting_count = 0;
    return packet->type == PACKET_TIP;
}

static uint64_t present_address(const struct trace_cursor *cursor)
{
    return walks(cursor) ? cursor->ip : cursor->last_fup;
}

static void wait_for_fup(struct trace_cursor *cursor, struct packet packet)
{
    if (cursor->waiting_count < WAITING_LIMIT)
        cursor->waiting[cursor->waiting_count++] = packet;
}

static void release_waiting(struct trace_cursor *cursor, uint64_t ip)
{
    size_t count = cursor->waiting_count;
    cursor->waiting_count = 0;
    for (size_t i = 0; i < count; i++)
        samples_add(cursor, cursor->waiting[i], ip);
}

static void take_side_packet(struct trace_cursor *cursor, struct packet packet)
{
    bool is_off = cursor->is_disabled && cursor->pt->traces_branches;
    if (packet.type == PACKET_TRANSACTION && is_off) {
        cursor->transaction = packet.value & FLOW_IN_TRANSACTION;
    } else if (packet.has_fup || packet.type == PACKET_TRANSACTION || packet.type == PACKET_MODE ||
               packet.type == PACKET_MWAIT || packet.type == PACKET_EVENT ||
               (packet.type == PACKET_PWRE && cursor->waiting_count)) {
        wait_for_fup(cursor, packet);
    } else {
        /* An MWAIT shares the address of its EXSTOP, even where that has none. */
        if (packet.type == PACKET_EXSTOP)
            release_waiting(cursor, present_address(cursor));
        samples_add(cursor, packet, present_address(cursor));
    }
}

static void begin(struct trace_cursor *cursor, uint64_t address)
{
    cursor->is_disabled = cursor->after_overflow = cursor->is_lost = false;
    if (address)
        walk_jump(cursor, address, FLOW_TRACE_BEGIN);
}

/*
 * After a gap, any address with code will do. One without is another gap, which is shown only
 * where perf would show it, or missing code would have one for each indirect branch.
 */
static void try_to_begin(struct trace_cursor *cursor, struct packet packet, bool may_fail)
{
    if (!cursor->is_lost || (may_fail && packet.count) || walk_has_code(cursor, packet.value))
        begin(cursor, packet.value);
}

/* With --itrace=q no code is read, and only the addresses in the packets are known. */
static void hop(struct trace_cursor *cursor, uint64_t address, unsigned quickest)
{
    cursor->last_fup = address ? address : cursor->last_fup;
    if (!address || !cursor->pt->quickness || cursor->pt->quickness > quickest)
        return;
    walk_catch_up(cursor);
    flow_set_task(cursor->writer, -1, walk_mode(cursor, address));
    flow_add(cursor->writer, (struct step){.kind = STEP_ADDRESS, .value = address});
}

/* An interrupt or an abort: the FUP told where, and the next packet tells where to. */
static void take_interruption(struct trace_cursor *cursor, bool aborts)
{
    enum packet_type next = peek(cursor).type;
    if (next == PACKET_ENABLE)
        walk_enter(cursor, 0);
    if (next == PACKET_TNT || next == PACKET_FUP)
        walk_lose(cursor, REASON_TRACE_SYNC_LOST, TRACE_CODE_MISMATCH);
    if (next != PACKET_TIP && next != PACKET_DISABLE)
        return;
    /* Erratum SKD022: a VM entry that disables tracing looks as if it had been interrupted. */
    if (next == PACKET_DISABLE && cursor->packets.errata.skd022 && walk_at_vm_entry(cursor))
        return;
    bool was_in_guest = cursor->in_guest;
    struct packet packet = next_flow_packet(cursor);
    cursor->waiting_count = 0;
    cursor->is_disabled = packet.type == PACKET_DISABLE;
    unsigned flow = FLOW_CALL | FLOW_ASYNC |
                    (was_in_guest && !cursor->next_in_guest ? FLOW_VM_EXIT : FLOW_INTERRUPT);
    flow = aborts ? FLOW_ABORT : packet.value ? flow : FLOW_ASYNC;
    if (cursor->is_disabled || !packet.value)
        flow |= FLOW_TRACE_END;
    if (aborts)
        samples_add_transaction(cursor, packet.value, flow | FLOW_BRANCH);
    walk_jump(cursor, packet.value, flow);
}

static void take_fup(struct trace_cursor *cursor, struct packet fup)
{
    uint64_t address = fup.value;
    bool is_bound = false, aborts = false;
    struct packet transaction = {PACKET_IGNORED};
    for (size_t i = 0; i < cursor->waiting_count; i++) {
        struct packet *packet = &cursor->waiting[i];
        if (packet->type == PACKET_TRANSACTION) {
            packet->has_fup = true;
            transaction = *packet;
        }
        aborts |= packet->type == PACKET_TRANSACTION && packet->value == FLOW_ABORT;
        is_bound |= packet->type != PACKET_EVENT || packet->has_fup;
    }
    bool resumes = cursor->after_overflow;
    /* Erratum APL12: the FUP after an overflow may be false, if tracing is off. */
    if (!address || (resumes && peek(cursor).type == PACKET_ENABLE))
        return;
    /* Erratum BDM64: the branch just before an abort may have a wrong target. */
    if (aborts && cursor->ip && cursor->packets.errata.bdm64 && !walk_reaches(cursor, address))
        cursor->ip = address;
    size_t waiting_count = cursor->waiting_count;
    bool arrived = cursor->ip && walk_to_address(cursor, address);
    cursor->waiting_count = waiting_count;
    if (transaction.type == PACKET_TRANSACTION)
        cursor->transaction = transaction.value & FLOW_IN_TRANSACTION;
    if (!walks(cursor))
        hop(cursor, address, 1);
    else if (!arrived && (resumes || (is_bound && !aborts && !cursor->is_disabled)))
        try_to_begin(cursor, fup, true);
    if (aborts && arrived)
        cursor->waiting_count = 0;
    release_waiting(cursor, address);
    if (arrived && (!is_bound || aborts))
        take_interruption(cursor, aborts);
}

static void take_branch(struct trace_cursor *cursor, struct packet packet)
{
    release_waiting(cursor, present_address(cursor));
    if (!walks(cursor)) {
        hop(cursor, packet.type == PACKET_DISABLE ? 0 : packet.value, 1);
        return;
    }
    if (packet.type == PACKET_ENABLE)
        walk_enter(cursor, 0);
    bool was_walking = cursor->ip;
    if (was_walking)
        walk_to_branch(cursor, packet);
    if (packet.type == PACKET_DISABLE) {
        cursor->is_disabled = true;
        cursor->after_overflow = false;
    } else if (!cursor->ip) {
        cursor->is_disabled = false;
        try_to_begin(cursor, packet, !was_walking);
    }
}

static void take_overflow(struct trace_cursor *cursor)
{
    walk_lose(cursor, REASON_TRACE_OVERFLOW, TRACE_CODE_OVERFLOW);
    cursor->after_overflow = true;
    cursor->is_disabled = false;
    cursor->transaction = 0;
    cursor->event_data_count = 0;
    memset(cursor->pebs.present, 0, sizeof cursor->pebs.present);
}

static void skip_damage(struct trace_cursor *cursor)
{
    walk_lose(cursor, REASON_TRACE_SYNC_LOST, TRACE_CODE_BAD_PACKET);
    /* The damaged packet may have swallowed the start of the next PSB. */
    size_t from = cursor->packets.offset - MIN(cursor->packets.offset, LONGEST_PACKET);
    cursor->packets.offset =
        find_psb(cursor->packets.bytes, MAX(from, cursor->last_psb + PSB_SIZE));
    packets_rewind(&cursor->packets);
}

/* Reads the state that follows a PSB. Returns the packet that ends it. */
static struct packet read_status(struct trace_cursor *cursor, uint64_t *address)
{
    for (;;) {
        struct packet packet = next_packet(cursor);
        if (packet.type == PACKET_FUP)
            *address = packet.value;
        else if (packet.type == PACKET_TRANSACTION)
            cursor->transaction = packet.value & FLOW_IN_TRANSACTION;
        else if (packet.type < PACKET_MODE)
            return packet;
    }
}

static void take_psb(struct trace_cursor *cursor)
{
    size_t offset = cursor->last_psb = cursor->packets.offset - PSB_SIZE;
    bool is_shared = !offset && cursor->slice->continues;
    bool is_news = !offset && cursor->slice->is_first;
    uint64_t address = 0;
    cursor->waiting_count = 0;
    struct packet last = read_status(cursor, &address);
    cursor->is_over = offset >= cursor->end || last.type == PACKET_END;
    if (last.type != PACKET_PSB_END) {
        /* The next slice reads the same packets again. */
        if (last.type == PACKET_OVERFLOW && !cursor->is_over)
            take_overflow(cursor);
        else if (!cursor->is_over)
            skip_damage(cursor);
        return;
    }
    /* Erratum BDM70: it may have an address though tracing is about to start. */
    bool is_on = address && (cursor->ip || peek(cursor).type != PACKET_ENABLE);
    if (cursor->ip && !address)
        walk_enter(cursor, 0);
    bool arrived = cursor->ip && walk_to_address(cursor, address);
    walk_catch_up(cursor);
    cursor->return_count = 0;
    cursor->is_disabled = !is_on;
    cursor->after_overflow = cursor->is_lost = false;
    if (!is_shared) {
        samples_add(cursor, (struct packet){PACKET_PSB, .value = cursor->slice->start + offset},
                    address);
        samples_add(cursor, (struct packet){PACKET_CBR, .value = cursor->clock.ratio},
                    address ? address : present_address(cursor));
        hop(cursor, address, UINT_MAX);
    }
    if (!offset && !is_shared)
        flow_add(cursor->writer, (struct step){.kind = STEP_RESTART});
    if (!walks(cursor) || !is_on)
        return;
    if (arrived || is_shared || is_news)
        walk_enter(cursor, address);
    else
        begin(cursor, address);
}

static void take_packet(struct trace_cursor *cursor, struct packet packet)
{
    switch (packet.type) {
    case PACKET_TNT:
        if (cursor->waiting_count)
            release_waiting(cursor, present_address(cursor));
        walk_bits(cursor, packet);
        break;
    case PACKET_TIP:
    case PACKET_ENABLE:
    case PACKET_DISABLE:
        take_branch(cursor, packet);
        break;
    case PACKET_FUP:
        take_fup(cursor, packet);
        break;
    case PACKET_PSB:
        take_psb(cursor);
        break;
    case PACKET_OVERFLOW:
        take_overflow(cursor);
        break;
    case PACKET_STOP:
        walk_enter(cursor, 0);
        break;
    case PACKET_END:
        cursor->is_over = true;
        break;
    case PACKET_BAD:
    case PACKET_PSB_END:
        skip_damage(cursor);
        break;
    default:
        take_side_packet(cursor, packet);
        break;
    }
}

struct trace_cursor *cursor_open(const struct trace_hardware *hardware, struct flow_writer *writer)
{
    const struct slice *slice = (const struct slice *)writer->piece->fragment;
    struct trace_cursor *cursor = NEW(struct trace_cursor);
    cursor->pt = (const struct intel_pt *)hardware;
    cursor->slice = slice;
    cursor->writer = writer;
    cursor->end = (size_t)(slice->end - slice->start);
    size_t size = (size_t)MIN(cursor->end + LOOKAHEAD_SIZE, slice->limit - slice->start);
    cursor->bytes = memory_resize(NULL, size, 1);
    streams_read(&cursor->pt->streams, slice, cursor->bytes, size);
    packets_open(&cursor->packets, cursor->pt, (struct span){cursor->bytes, size});
    cursor->clock = (struct pt_clock){slice->reference, .cyc_end = SIZE_MAX};
    cursor->next_set = cursor->pt->is_64_bit ? INSTRUCTIONS_64_BIT : INSTRUCTIONS_32_BIT;
    cursor->is_over = size < PSB_SIZE;
    if (slice->timestamp)
        flow_set_time(writer, slice->timestamp);
    if (slice->is_unusable)
        flow_add_error(writer, REASON_TRACE_SYNC_LOST, 0, TRACE_CODE_BAD_PACKET);
    return cursor;
}

bool cursor_advance(struct trace_cursor *cursor)
{
    struct code_cache *code = cursor->writer->code;
    if (!code->decoded)
        code->decoded = NEW(struct block_cache);
    cursor->cache = code->decoded;
    for (int i = 0; i < PACKETS_PER_ADVANCE && !cursor->is_over; i++)
        take_packet(cursor, next_packet(cursor));
    if (cursor->is_over && cursor->slice->loss) {
        cursor->ip = 0;
        walk_lose(cursor, cursor->slice->loss, TRACE_CODE_LOST_DATA);
    }
    return !cursor->is_over;
}

void cursor_close(struct trace_cursor *cursor)
{
    packets_close(&cursor->packets);
    free(cursor->bytes);
    free(cursor);
}

#endif
