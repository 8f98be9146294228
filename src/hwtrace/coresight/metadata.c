#include "hwtrace/coresight/metadata.h"

#include "perfdata/side_band.h"

#include <inttypes.h>

#define MAGIC_ETMV3 UINT64_C(0x3030303030303030)
#define MAGIC_ETMV4 UINT64_C(0x4040404040404040)
#define MAGIC_ETE UINT64_C(0x5050505050505050)

enum { NEWEST_VERSION = 2, ETMV3_WORDS = 4, ETMV4_WORDS = 7, ETE_WORDS = 8 };
enum { TIMESTAMP_SOURCE_VIRTUAL = 1, TRACE_ID_MASK = 0x7f };

/* ETMCR and ETMIDR. */
enum {
    ETMV3_CONTEXT_ID = 3 << 14,
    ETMV3_TIMESTAMPS = 1 << 28,
    ETMV3_RETURN_STACK = 1 << 29,
    ETMV3_IS_PTM = 3 << 8,
};

/* TRCCONFIGR. */
enum {
    ETMV4_CONTEXT_ID = 1 << 6,
    ETMV4_VMID = 1 << 7,
    ETMV4_TIMESTAMPS = 1 << 11,
    ETMV4_RETURN_STACK = 1 << 12,
    ETMV4_VMID_IS_CONTEXT_ID = 1 << 15,
};

static void describe_etmv3(struct trace_unit *unit, struct words words)
{
    unit->ccer = (uint32_t)word_at(words, 2);
    unit->id1 = (uint32_t)word_at(words, 3);
    unit->protocol = (unit->id1 & ETMV3_IS_PTM) == ETMV3_IS_PTM ? PROTOCOL_PTM : PROTOCOL_ETMV3;
    unit->thread_field = unit->config & ETMV3_CONTEXT_ID ? THREAD_IN_CONTEXT_ID : THREAD_UNTRACED;
    unit->has_timestamps = unit->config & ETMV3_TIMESTAMPS;
    unit->has_return_stack = unit->protocol == PROTOCOL_PTM && (unit->config & ETMV3_RETURN_STACK);
}

static void describe_etmv4(struct trace_unit *unit, struct words words, bool ete_layout)
{
    unit->id0 = (uint32_t)word_at(words, 2);
    unit->id1 = (uint32_t)word_at(words, 3);
    unit->id2 = (uint32_t)word_at(words, 4);
    unit->id8 = (uint32_t)word_at(words, 5);
    unit->device_architecture = ete_layout ? (uint32_t)word_at(words, 7) : 0;
    /* simpleperf uses the layout of ETE for any unit that has a TRCDEVARCH. */
    bool is_version_4 = (unit->device_architecture >> 12 & 0xf) == 4;
    unit->protocol = ete_layout && !is_version_4 ? PROTOCOL_ETE : PROTOCOL_ETMV4;
    /* A VMID of fewer than 4 bytes can only be a virtual machine's number. */
    bool wide_vmid = (unit->config & ETMV4_VMID) && (unit->id2 >> 10 & 0x1f) == 4;
    if (wide_vmid || (unit->config & ETMV4_VMID_IS_CONTEXT_ID))
        unit->thread_field = THREAD_IN_VMID;
    else if (unit->config & ETMV4_CONTEXT_ID)
        unit->thread_field = THREAD_IN_CONTEXT_ID;
    unit->has_timestamps = unit->config & ETMV4_TIMESTAMPS;
    unit->has_return_stack = unit->config & ETMV4_RETURN_STACK;
    unit->virtual_timestamps =
        word_at(words, ete_layout ? ETE_WORDS : ETMV4_WORDS) == TIMESTAMP_SOURCE_VIRTUAL;
}

static bool parse_unit(struct reader *metadata, uint64_t version, struct trace_unit *unit,
                       struct error *error)
{
    uint64_t magic = read_u64(metadata);
    uint64_t cpu = read_u64(metadata);
    size_t needed = magic == MAGIC_ETMV3 ? ETMV3_WORDS : ETMV4_WORDS + (magic == MAGIC_ETE);
    struct words words = read_words(metadata, version ? read_u64(metadata) : needed);
    if (metadata->failed)
        return failure(error, "its description is cut short");
    if (magic != MAGIC_ETMV3 && magic != MAGIC_ETMV4 && magic != MAGIC_ETE)
        return failure(error, "it comes from an unknown kind of trace unit (%#" PRIx64 ")", magic);
    if (words.count < needed || cpu > INT32_MAX)
        return failure(error, "the description of CPU %" PRIu64 " is damaged", cpu);

    *unit = (struct trace_unit){.cpu = (int32_t)cpu,
                                .config = (uint32_t)word_at(words, 0),
                                .trace_id = word_at(words, 1) & TRACE_ID_MASK};
    if (magic == MAGIC_ETMV3)
        describe_etmv3(unit, words);
    else
        describe_etmv4(unit, words, magic == MAGIC_ETE);
    return true;
}

static bool parse_units(struct coresight *coresight, struct reader metadata, struct error *error)
{
    struct trace_hardware *hardware = &coresight->hardware;
    uint64_t version = read_u64(&metadata);
    uint64_t type_and_count = read_u64(&metadata);
    hardware->event_type = (uint32_t)(type_and_count >> 32);
    hardware->snapshot = read_u64(&metadata);
    hardware->timestamps_convert = true;
    if (version > NEWEST_VERSION)
        return failure(error, "its description has version %" PRIu64 ", and %d is the newest known",
                       version, NEWEST_VERSION);
    if (!(uint32_t)type_and_count)
        return failure(error, "its description lists no CPU");

    while (coresight->units.count < (uint32_t)type_and_count) {
        struct trace_unit unit;
        if (!parse_unit(&metadata, version, &unit, error))
            return false;
        array_push(&coresight->units, unit);
        hardware->has_timestamps |= unit.has_timestamps;
        hardware->timestamps_convert &= unit.virtual_timestamps;
    }
    return true;
}

struct coresight *coresight_parse(struct reader metadata, struct error *error)
{
    struct coresight *coresight = NEW(struct coresight);
    if (parse_units(coresight, metadata, error))
        return coresight;
    coresight_free(coresight);
    return NULL;
}

void coresight_free(struct coresight *coresight)
{
    if (coresight)
        array_free(&coresight->units);
    free(coresight);
}

static struct trace_unit *unit_of_cpu(const struct coresight *coresight, int32_t cpu)
{
    for (size_t i = 0; i < coresight->units.count; i++)
        if (coresight->units.items[i].cpu == cpu)
            return &coresight->units.items[i];
    return NULL;
}

void coresight_observe(struct coresight *coresight, const struct record *record)
{
    if (record->type != RECORD_AUX_OUTPUT_HW_ID)
        return;
    struct reader body = record_body(record);
    uint64_t word = read_u64(&body);
    uint64_t major_version = word >> 60, minor_version = word >> 56 & 0xf;
    struct trace_unit *unit = unit_of_cpu(coresight, record->cpu);
    if (body.failed || major_version || !unit)
        return;
    unit->trace_id = word & TRACE_ID_MASK;
    unit->sink = (uint32_t)(word >> 8);
    unit->id_per_sink = minor_version > 0;
    unit->id_from_record = coresight->has_id_records = true;
}

const struct trace_unit *coresight_unit_of_cpu(const struct coresight *coresight, int32_t cpu)
{
    return unit_of_cpu(coresight, cpu);
}

const struct trace_unit *coresight_unit_of_id(const struct coresight *coresight, int32_t cpu,
                                              uint8_t trace_id)
{
    const struct trace_unit *own = unit_of_cpu(coresight, cpu);
    for (size_t i = 0; i < coresight->units.count; i++) {
        const struct trace_unit *unit = &coresight->units.items[i];
        bool other_sink = own && own->id_per_sink && unit->sink != own->sink;
        if (unit->trace_id == trace_id && unit->id_from_record == coresight->has_id_records &&
            !other_sink)
            return own && own->trace_id == trace_id && own->id_from_record == unit->id_from_record
                       ? own
                       : unit;
    }
    return NULL;
}
