/* The samples that packets stand for: PTWRITE, power events, transactions and PEBS. */
#include "hwtrace/intel_pt/cursor.h"

#include <endian.h>

#if HAVE_LIBIPT

/* The types of PEBS blocks, and the items of two of them. */
enum { BLOCK_REGISTERS = 1, BLOCK_BASIC = 4, BLOCK_MEMORY = 5, BLOCK_BRANCHES = 8 };
enum { BASIC_IP, BASIC_COUNTERS, BASIC_TIME };
enum { MEMORY_ADDRESS, MEMORY_SOURCE, MEMORY_LATENCY };
enum { REGISTER_IP = 1 };

static struct sample sample_at(struct trace_cursor *cursor, const struct event *event, uint64_t ip)
{
    walk_catch_up(cursor);
    return (struct sample){.event = event,
                           .mode = walk_mode(cursor, ip),
                           .ip = ip,
                           .period = 1,
                           .flow = cursor->transaction};
}

/* The raw data is a word of flags, and then `count` values. */
static void add_synth(struct trace_cursor *cursor, enum synth_kind kind, uint64_t ip,
                      uint32_t flags, const uint64_t *values, size_t count)
{
    if (!cursor->pt->synth_events[kind])
        return;
    uint32_t raw[1 + 4 * EVENT_DATA_LIMIT] = {htole32(flags)};
    for (size_t i = 0; i < 2 * count; i++)
        raw[1 + i] = htole32((uint32_t)(values[i / 2] >> (i % 2 * 32)));
    struct sample sample = sample_at(cursor, cursor->pt->synth_events[kind], ip);
    sample.raw = (struct span){(const uint8_t *)raw, (1 + 2 * count) * sizeof *raw};
    if (kind == SYNTH_CBR)
        flow_add_change(cursor->writer, &sample, flags);
    else
        flow_add_sample(cursor->writer, &sample);
}

static void add_ratio(struct trace_cursor *cursor, unsigned ratio, uint64_t ip)
{
    const struct intel_pt *pt = cursor->pt;
    if (!ratio)
        return;
    uint64_t kilohertz = pt->nominal_ratio ? ratio * (pt->tsc_hertz / pt->nominal_ratio / 1000) : 0;
    add_synth(cursor, SYNTH_CBR, ip, ratio | (uint32_t)pt->nominal_ratio << 16, &kilohertz, 1);
}

static void add_event(struct trace_cursor *cursor, struct packet packet, uint64_t ip)
{
    uint64_t values[2 * EVENT_DATA_LIMIT];
    size_t count = cursor->event_data_count;
    for (size_t i = 0; i < count; i++) {
        values[2 * i] = cursor->event_data[i].count;
        values[2 * i + 1] = cursor->event_data[i].value;
    }
    add_synth(cursor, SYNTH_EVENT, ip, (uint32_t)(packet.value | count << 16), values, 2 * count);
    cursor->event_data_count = 0;
}

void samples_add_transaction(struct trace_cursor *cursor, uint64_t target, unsigned flow)
{
    if (!cursor->pt->transaction_event)
        return;
    struct sample sample = sample_at(cursor, cursor->pt->transaction_event, cursor->ip);
    sample.addr = target;
    sample.flow |= flow;
    flow_add_sample(cursor->writer, &sample);
}

static uint64_t item_of(const struct pebs_record *pebs, unsigned type, unsigned id,
                        uint64_t otherwise)
{
    return pebs->present[type] >> id & 1 ? pebs->items[type][id] : otherwise;
}

static struct sample_registers pebs_registers(const struct pebs_record *pebs, uint64_t wanted,
                                              uint64_t values[PEBS_BLOCK_ITEMS])
{
    /* The item of each of perf's registers; it has the segment registers in the middle. */
    static const int8_t items[] = {2,  5,  3,  4,  8,  9,  7,  6,  1,  0,  -1, -1,
                                   -1, -1, -1, -1, 10, 11, 12, 13, 14, 15, 16, 17};
    uint64_t mask = 0;
    size_t count = 0;
    for (unsigned i = 0; i < COUNT_OF(items); i++) {
        if (items[i] < 0 || !(wanted >> i & 1) || !(pebs->present[BLOCK_REGISTERS] >> items[i] & 1))
            continue;
        values[count++] = pebs->items[BLOCK_REGISTERS][items[i]];
        mask |= UINT64_C(1) << i;
    }
    return (struct sample_registers){count ? REGISTERS_64_BIT : 0, mask, words_of(values, count)};
}

/* Three items each: source, target, and bits that perf's entries have in another order. */
static struct words pebs_branches(const struct pebs_record *pebs, uint64_t *words)
{
    size_t count = 0;
    for (unsigned type = BLOCK_BRANCHES; type < PEBS_BLOCK_TYPES; type++) {
        for (unsigned id = 0; id + 3 <= PEBS_BLOCK_ITEMS; id += 3) {
            if ((pebs->present[type] >> id & 7) != 7)
                continue;
            const uint64_t *entry = &pebs->items[type][id];
            uint64_t bits = entry[2];
            words[count++] = htole64(entry[0]);
            words[count++] = htole64(entry[1]);
            words[count++] = htole64((bits >> 63 ? 1 : 2) | (bits >> 62 & 1) << 2 |
                                     (bits >> 61 & 1) << 3 | (bits & 0xffff) << 4);
        }
    }
    return (struct words){(const uint8_t *)words, count, false};
}

static void add_pebs_sample(struct trace_cursor *cursor, const struct event *event, uint64_t ip)
{
    const struct pebs_record *pebs = &cursor->pebs;
    const struct event_attr *attr = &event->attr;
    uint64_t registers[PEBS_BLOCK_ITEMS], branches[3 * PEBS_BLOCK_ITEMS];
    ip = item_of(pebs, BLOCK_BASIC, BASIC_IP, item_of(pebs, BLOCK_REGISTERS, REGISTER_IP, ip));
    struct sample sample = sample_at(cursor, event, ip);
    sample.period = attr->flags & ATTR_FREQ ? 1 : attr->period;
    uint64_t tsc = item_of(pebs, BLOCK_BASIC, BASIC_TIME, 0);
    if (tsc && cursor->writer->piece->timestamps == TIMESTAMPS_DATE)
        sample.time = timeline_convert(cursor->writer->timeline, tsc);
    sample.addr = item_of(pebs, BLOCK_MEMORY, MEMORY_ADDRESS, 0);
    sample.weight = item_of(pebs, BLOCK_MEMORY, MEMORY_LATENCY, 0);
    if (sample.weight >> 32) { /* newer processors give two latencies */
        sample.instruction_latency = (uint16_t)sample.weight;
        sample.weight = (uint16_t)(sample.weight >> 32);
    }
    if (attr->sample_type & SAMPLE_REGS_INTR)
        sample.interrupt_registers = pebs_registers(pebs, attr->interrupt_register_mask, registers);
    if (attr->sample_type & SAMPLE_BRANCH_STACK)
        sample.branches = pebs_branches(pebs, branches);
    flow_add_sample(cursor->writer, &sample);
}

static const struct event *event_of_counter(const struct trace_cursor *cursor, unsigned counter)
{
    const struct fragment *fragment = &cursor->slice->fragment;
    const struct event *event = NULL;
    array_each (owner, &cursor->pt->counters) {
        bool is_here =
            fragment->per_thread ? owner->tid == fragment->tid : owner->cpu == fragment->cpu;
        if (is_here && owner->counter == counter && (!event || owner->time <= cursor->writer->time))
            event = owner->event;
    }
    return event;
}

static void add_pebs(struct trace_cursor *cursor, uint64_t ip)
{
    const struct intel_pt *pt = cursor->pt;
    uint64_t counters =
        pt->counters.count ? item_of(&cursor->pebs, BLOCK_BASIC, BASIC_COUNTERS, 0) : 0;
    if (pt->pebs_event && !counters)
        add_pebs_sample(cursor, pt->pebs_event, ip);
    walk_catch_up(cursor);
    for (; pt->pebs_event && counters; counters &= counters - 1) {
        const struct event *event = event_of_counter(cursor, (unsigned)__builtin_ctzll(counters));
        if (event)
            add_pebs_sample(cursor, event, ip);
    }
    memset(cursor->pebs.present, 0, sizeof cursor->pebs.present);
}

void samples_add(struct trace_cursor *cursor, struct packet packet, uint64_t ip)
{
    struct pebs_record *pebs = &cursor->pebs;
    switch (packet.type) {
    case PACKET_PTWRITE:
    case PACKET_MWAIT:
    case PACKET_PWRE:
    case PACKET_EXSTOP:
    case PACKET_PWRX:
        add_synth(cursor, (enum synth_kind)(SYNTH_PTWRITE + (packet.type - PACKET_PTWRITE)), ip,
                  packet.has_fup, &packet.value, packet.type != PACKET_EXSTOP);
        break;
    case PACKET_PSB:
        add_synth(cursor, SYNTH_PSB, ip, 0, &packet.value, 1);
        break;
    case PACKET_CBR:
        add_ratio(cursor, (unsigned)packet.value, ip);
        break;
    case PACKET_TRANSACTION:
        cursor->transaction = packet.value & FLOW_IN_TRANSACTION;
        if (cursor->ip && packet.has_fup)
            samples_add_transaction(cursor, 0, 0);
        break;
    case PACKET_EVENT:
        add_event(cursor, packet, ip);
        break;
    case PACKET_EVENT_DATA:
        if (cursor->event_data_count < EVENT_DATA_LIMIT)
            cursor->event_data[cursor->event_data_count++] = packet;
        break;
    case PACKET_BLOCK_BEGIN:
        pebs->type = packet.value < PEBS_BLOCK_TYPES ? (unsigned)packet.value : 0;
        break;
    case PACKET_BLOCK_ITEM:
        pebs->present[pebs->type] |= UINT32_C(1) << packet.count;
        pebs->items[pebs->type][packet.count] = packet.value;
        break;
    case PACKET_BLOCK_END:
        add_pebs(cursor, ip);
        break;
    default:
        break;
    }
}

#endif
