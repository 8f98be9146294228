#include "hwtrace/spe/spe.h"

#include "base/lines.h"
#include "hwtrace/spe/source.h"
#include "perfdata/side_band.h"

#include <inttypes.h>

enum { CONFIG_TIMESTAMPS = 1, HARDWARE_INSTRUCTIONS = 1, RECORDS_AT_ONCE = 64 };
/* The kernel's numbers for kinds of branch. */
enum { KIND_UNKNOWN, KIND_CONDITIONAL, KIND_JUMP, KIND_INDIRECT, KIND_CALL, KIND_RETURN = 6 };

enum {
    L1D_MISS,
    L1D_ACCESS,
    LLC_MISS,
    LLC_ACCESS,
    TLB_MISS,
    TLB_ACCESS,
    BRANCH,
    REMOTE,
    MEMORY,
    ANY
};

/* In the order in which a record gives its samples. */
static const struct {
    const char *name;
    char letter;     /* of --itrace */
    uint32_t events; /* of the records that it takes; 0: it goes by their class */
} kinds[] = {
    [L1D_MISS] = {"l1d-miss", 'f', SPE_L1D_MISS},
    [L1D_ACCESS] = {"l1d-access", 'f', SPE_L1D_ACCESS},
    [LLC_MISS] = {"llc-miss", 'm', SPE_LLC_MISS},
    [LLC_ACCESS] = {"llc-access", 'm', SPE_LLC_ACCESS},
    [TLB_MISS] = {"tlb-miss", 't', SPE_TLB_MISS},
    [TLB_ACCESS] = {"tlb-access", 't', SPE_TLB_ACCESS},
    [BRANCH] = {"branch", 'b'},
    [REMOTE] = {"remote-access", 'a', SPE_REMOTE_ACCESS},
    [MEMORY] = {"memory", 'M'},
    [ANY] = {"instructions", 'i'},
};

struct spe_cpu {
    int32_t cpu;
    const struct source_code *codes;
    uint64_t known_events;
};

/* How many records a CPU or thread has had since its last sample. */
struct phases {
    struct table by_owner;
    struct arena arena;
};

struct spe {
    struct trace_hardware hardware;
    ARRAY(struct spe_cpu) cpus; /* empty in version 1 */
    struct spe_cpu any_cpu;     /* what all have in common */
    const struct event *events[COUNT_OF(kinds)];
    uint64_t period; /* in records */
    uint32_t branch_filter;
    uint32_t history_length;
    struct phases *phases;
};

struct trace_cursor {
    const struct spe *spe;
    const struct spe_cpu *cpu;
    struct flow_writer *writer;
    size_t position;
    uint64_t phase;
};

static void destroy(struct trace_hardware *hardware)
{
    struct spe *spe = (struct spe *)hardware;
    table_free(&spe->phases->by_owner);
    arena_free(&spe->phases->arena);
    free(spe->phases);
    array_free(&spe->cpus);
    free(spe);
}

static bool read_cpus(struct spe *spe, struct reader *metadata, uint64_t count)
{
    enum { MIDR, PMU_TYPE, SHORTEST_INTERVAL, KNOWN_EVENTS };
    for (; count && !metadata->failed; count--) {
        read_skip(metadata, sizeof(uint64_t)); /* a magic number */
        int32_t number = (int32_t)read_u64(metadata);
        struct words facts = read_words(metadata, read_u64(metadata));
        struct spe_cpu cpu = {number, spe_source_codes(word_at(facts, MIDR)),
                              word_at(facts, KNOWN_EVENTS)};
        if (!spe->cpus.count)
            spe->any_cpu = cpu;
        if (cpu.codes != spe->any_cpu.codes)
            spe->any_cpu.codes = NULL;
        spe->any_cpu.known_events &= cpu.known_events;
        array_push(&spe->cpus, cpu);
    }
    return !metadata->failed;
}

static struct trace_hardware *create(struct reader metadata, struct error *error)
{
    enum { VERSION_1_WORDS = 2, HEADER_WORDS = 4 };
    struct spe *spe = NEW(struct spe);
    spe->phases = NEW(struct phases);
    /* Only its size tells the first version. */
    if (metadata.left == VERSION_1_WORDS * sizeof(uint64_t)) {
        spe->hardware.event_type = (uint32_t)read_u64(&metadata);
        return &spe->hardware;
    }
    read_skip(&metadata, sizeof(uint64_t)); /* later versions only add words */
    uint64_t header_words = read_u64(&metadata);
    spe->hardware.event_type = (uint32_t)read_u64(&metadata);
    uint64_t cpu_count = read_u64(&metadata);
    read_words(&metadata, header_words - HEADER_WORDS);
    if (read_cpus(spe, &metadata, cpu_count))
        return &spe->hardware;
    error_set(error, ERROR_FAILURE, "its description is damaged");
    destroy(&spe->hardware);
    return NULL;
}

/* Kernels before 5.9 do not say how the counter relates to perf's clock. */
static bool has_clock_conversion(struct recording *recording)
{
    struct record record = {0};
    while (recording_next(recording, &record, NULL) == READ_RECORD &&
           record.type != RECORD_TIME_CONV && record.type != RECORD_AUXTRACE)
        continue;
    return recording_rewind(recording, NULL) && record.type == RECORD_TIME_CONV;
}

static void inspect(struct trace_hardware *hardware, const struct trace_setup *setup)
{
    struct spe *spe = (struct spe *)hardware;
    hardware->has_timestamps = setup->carrier.config & CONFIG_TIMESTAMPS;
    hardware->timestamps_convert = has_clock_conversion(setup->recording);
    uint64_t midr;
    if (!spe->cpus.count && setup->info->cpu_id &&
        parse_hex(span_of_string(setup->info->cpu_id), &midr))
        spe->any_cpu.codes = spe_source_codes(midr);
}

static void configure(struct trace_hardware *hardware, const struct trace_setup *setup)
{
    struct spe *spe = (struct spe *)hardware;
    const struct itrace *itrace = setup->itrace;
    spe->period = itrace->period_given && itrace->unit == PERIOD_INSTRUCTIONS ? itrace->period : 1;
    spe->branch_filter = itrace->is_default ? 0 : itrace->branch_filter;
    spe->history_length = itrace->history_length;
    /* Commands that show one event take the first, which should be that of all records. */
    for (size_t count = 0; count < COUNT_OF(kinds); count++) {
        size_t i = (ANY + count) % COUNT_OF(kinds);
        struct event_attr attr = setup->attr;
        attr.period = spe->period;
        attr.config = i == ANY ? HARDWARE_INSTRUCTIONS : 0;
        attr.sample_type |= SAMPLE_ADDR | SAMPLE_DATA_SRC | SAMPLE_WEIGHT |
                            (setup->carrier.sample_type & SAMPLE_PHYS_ADDR);
        if (spe->history_length && (i == BRANCH || i == ANY))
            attr.sample_type |= SAMPLE_BRANCH_STACK;
        if (itrace->is_default ||
            (i == BRANCH ? itrace->branches : itrace_has(itrace, kinds[i].letter)))
            spe->events[i] = trace_add_event(setup, kinds[i].name, &attr);
    }
}

static void observe(struct trace_hardware *hardware, const struct record *record)
{
    if (record->type != RECORD_AUX)
        return;
    struct reader body = record_body(record);
    read_skip(&body, 2 * sizeof(uint64_t));
    hardware->snapshot |= (read_u64(&body) & AUX_OVERWRITE) != 0;
}

/* A period runs on from one fragment to the next, so a piece's `source` is how far it has got. */
static bool split(const struct trace_hardware *hardware, const struct fragment *fragment,
                  piece_list *pieces)
{
    const struct spe *spe = (const struct spe *)hardware;
    uint64_t owner = (uint32_t)(fragment->per_thread ? fragment->tid : fragment->cpu);
    uint64_t *phase = table_get(&spe->phases->by_owner, owner);
    if (!phase) {
        phase = ARENA_NEW(&spe->phases->arena, uint64_t);
        table_add(&spe->phases->by_owner, owner, phase);
    }
    array_push(pieces, (struct piece){fragment, (size_t)*phase, fragment->cpu});
    struct spe_record record;
    for (size_t position = 0; spe->period > 1 && position < fragment->bytes.size;)
        if (spe_next_record(fragment->bytes, &position, &record) == SPE_RECORD)
            *phase = (*phase + 1) % spe->period;
    return true;
}

static struct trace_cursor *open_piece(const struct trace_hardware *hardware,
                                       struct flow_writer *writer)
{
    const struct spe *spe = (const struct spe *)hardware;
    struct trace_cursor *cursor = NEW(struct trace_cursor);
    *cursor = (struct trace_cursor){spe, &spe->any_cpu, writer, .phase = writer->piece->source};
    array_each (cpu, &spe->cpus)
        if (cpu->cpu == writer->piece->cpu)
            cursor->cpu = cpu;
    return cursor;
}

static void close_piece(struct trace_cursor *cursor)
{
    free(cursor);
}

static uint32_t flow_of(const struct spe_record *record)
{
    if (record->class != SPE_BRANCH)
        return 0;
    unsigned use = record->subclass & SPE_JUMP;
    /* As in perf, an indirect branch counts as a return where the core does not tell. */
    bool returns = use == SPE_RETURN || (!use && record->subclass & SPE_INDIRECT);
    return FLOW_BRANCH | (use == SPE_CALL ? FLOW_CALL : 0U) | (returns ? FLOW_RETURN : 0U) |
           (record->subclass & SPE_CONDITIONAL ? FLOW_CONDITIONAL : 0U) |
           (record->events & SPE_MISPREDICTED ? FLOW_MISPREDICTED : 0U) |
           (record->events & SPE_NOT_TAKEN ? FLOW_NOT_TAKEN : 0U) |
           (record->events & SPE_IN_TRANSACTION ? FLOW_IN_TRANSACTION : 0U);
}

/* The last word of an entry of a branch stack. */
static uint64_t branch_flags(const struct spe_record *record, uint32_t flow)
{
    uint64_t kind = KIND_UNKNOWN;
    if (flow & (FLOW_CALL | FLOW_RETURN))
        kind = flow & FLOW_CALL ? KIND_CALL : KIND_RETURN;
    else if (flow & FLOW_CONDITIONAL)
        kind = KIND_CONDITIONAL;
    else if (record->subclass & SPE_JUMP)
        kind = record->subclass & SPE_INDIRECT ? KIND_INDIRECT : KIND_JUMP;
    return (flow & FLOW_MISPREDICTED ? 1U : 2U) | (flow & FLOW_IN_TRANSACTION ? 4U : 0U) |
           (uint64_t)record->latency << 4 | kind << 20 | (uint64_t) !!(flow & FLOW_NOT_TAKEN) << 33;
}

/* The record's own branch, and the one before it, of which only the target is known. */
static struct words list_branches(const struct spe *spe, const struct spe_record *record,
                                  uint32_t flow, uint64_t words[6])
{
    size_t count = 0;
    if (flow) {
        words[count++] = record->pc;
        words[count++] = record->target;
        words[count++] = branch_flags(record, flow);
    }
    if (record->previous_target) {
        words[count + 1] = record->previous_target;
        count += 3;
    }
    return words_of(words, MIN(count, 3 * (size_t)spe->history_length));
}

static bool takes(const struct spe *spe, size_t kind, const struct spe_record *record,
                  uint32_t flow)
{
    if (kind == BRANCH)
        return flow && (!spe->branch_filter || flow & spe->branch_filter);
    return kind == ANY || (kind == MEMORY ? record->class == SPE_MEMORY
                                          : (record->events & kinds[kind].events) != 0);
}

static void add_samples(struct trace_cursor *cursor, const struct spe_record *record)
{
    const struct spe *spe = cursor->spe;
    struct flow_writer *writer = cursor->writer;
    enum cpu_mode mode = record->in_kernel ? MODE_KERNEL : MODE_USER;
    if (record->timestamp)
        flow_set_time(writer, record->timestamp);
    flow_set_task(writer, record->context, mode);
    if (writer->logs)
        flow_log(writer, "record at %#" PRIx64 ": class %u, events %#" PRIx64 ", source %" PRId64,
                 record->pc, record->class, record->events, record->source);
    uint64_t source = spe_data_source(record, cursor->cpu->codes, cursor->cpu->known_events);
    uint32_t flow = flow_of(record);
    uint64_t words[6] = {0};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!spe->events[i] || !takes(spe, i, record, flow))
            continue;
        struct sample sample = {.event = spe->events[i],
                                .mode = mode,
                                .ip = record->pc,
                                .addr = record->data_address,
                                .period = spe->period,
                                .weight = record->latency,
                                .data_source = source,
                                .physical_address = record->physical_address};
        if (i == BRANCH || i == ANY) {
            sample.addr = record->target;
            sample.addr_mode = record->target_in_kernel ? MODE_KERNEL : MODE_USER;
            sample.flow = flow;
            sample.branches = list_branches(spe, record, flow, words);
        }
        flow_add_sample(writer, &sample);
    }
}

static bool advance(struct trace_cursor *cursor)
{
    const struct fragment *fragment = cursor->writer->piece->fragment;
    size_t start = cursor->position;
    for (int i = 0; i < RECORDS_AT_ONCE && cursor->position < fragment->bytes.size; i++) {
        struct spe_record record;
        bool is_first = !cursor->position;
        enum spe_result result = spe_next_record(fragment->bytes, &cursor->position, &record);
        /* A snapshot starts wherever it was last overwritten. */
        if (result == SPE_DAMAGE && !(is_first && cursor->spe->hardware.snapshot))
            flow_add_gap(cursor->writer, REASON_TRACE_SYNC_LOST, 0);
        if (result == SPE_RECORD && ++cursor->phase == cursor->spe->period) {
            cursor->phase = 0;
            add_samples(cursor, &record);
        }
    }
    fragment_passed(fragment, start, cursor->position);
    return cursor->position < fragment->bytes.size;
}

const struct trace_decoder spe_decoder = {
    .create = create,
    .destroy = destroy,
    .inspect = inspect,
    .configure = configure,
    .observe = observe,
    .split = split,
    .open = open_piece,
    .advance = advance,
    .close = close_piece,
    .name = "arm_spe",
};
