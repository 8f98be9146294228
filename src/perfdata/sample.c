#include "perfdata/sample.h"

#include "base/memory.h"
#include "perfdata/side_band.h"

static inline uint64_t read_if(struct reader *reader, uint64_t present)
{
    return present ? read_u64(reader) : 0;
}

/* The body of a sample from its counters on, which follow the fields of one word each. */
static struct reader body_from_counters(const struct record *record)
{
    struct reader body = record_body(record);
    read_words(&body, sampler_of(record)->in_sample.count);
    return body;
}

static struct sample_counters read_counters(struct reader *body, uint64_t format)
{
    size_t times = (size_t) !!(format & FORMAT_TIME_ENABLED) + !!(format & FORMAT_TIME_RUNNING);
    struct sample_counters counters = {
        .stride = (size_t)1 + !!(format & FORMAT_ID) + !!(format & FORMAT_LOST), .id_index = 1};
    uint64_t count = 1;
    /* A group has the times once, in front; a lone counter has them after its value. */
    if (format & FORMAT_GROUP) {
        count = read_u64(body);
        read_words(body, times);
    } else {
        counters.stride += times;
        counters.id_index += times;
    }
    counters.words = read_words(body, count > body->left ? UINT64_MAX : count * counters.stride);
    counters.count = counters.words.count / counters.stride;
    return counters;
}

bool sample_counters_parse(const struct record *record, struct sample_counters *counters)
{
    const struct event_attr *attr = &sampler_of(record)->layout;
    if (!(attr->sample_type & SAMPLE_READ) || !(attr->read_format & FORMAT_ID))
        return false;
    struct reader body = body_from_counters(record);
    *counters = read_counters(&body, attr->read_format);
    return counters->count > 0;
}

/* It then ends with a marker and a cookie. */
static inline bool is_unfinished(struct words chain)
{
    return chain.count >= 2 && word_at(chain, chain.count - 2) == CHAIN_USER_DEFERRED;
}

ALWAYS_INLINE struct words read_chain(struct reader *body)
{
    struct words chain = read_words(body, read_u64(body));
    chain.count -= is_unfinished(chain) ? 2 : 0;
    return chain;
}

struct words sample_unfinished_chain(const struct record *record)
{
    const struct event_attr *attr = &sampler_of(record)->layout;
    struct reader body = body_from_counters(record);
    if (attr->sample_type & SAMPLE_READ)
        read_counters(&body, attr->read_format);
    struct words chain = read_words(&body, read_if(&body, attr->sample_type & SAMPLE_CALLCHAIN));
    return is_unfinished(chain) ? chain : (struct words){0};
}

static struct words read_branches(struct reader *body, uint64_t branch_type)
{
    uint64_t count = read_u64(body);
    read_if(body, branch_type & BRANCH_SAMPLE_HARDWARE_INDEX);
    struct words branches = read_words(body, count > body->left ? UINT64_MAX : 3 * count);
    if (branch_type & BRANCH_SAMPLE_COUNTERS)
        read_words(body, count);
    return branches;
}

/* Vector registers, then predicate registers: how many there are, and the words of each. */
static void skip_simd_registers(struct reader *body)
{
    struct words counts = read_words(body, 4);
    for (size_t i = 0; i < counts.count; i += 2) {
        uint64_t words;
        if (__builtin_mul_overflow(word_at(counts, i), word_at(counts, i + 1), &words))
            words = UINT64_MAX;
        read_words(body, words);
    }
}

static struct sample_registers read_registers(struct reader *body, uint64_t mask)
{
    uint64_t abi = read_u64(body);
    if (abi == REGISTERS_NONE)
        return (struct sample_registers){0};
    struct words values = read_words(body, (uint64_t)__builtin_popcountll(mask));
    if (abi & REGISTERS_SIMD)
        skip_simd_registers(body);
    return (struct sample_registers){abi, mask, values};
}

static struct span read_user_stack(struct reader *body)
{
    struct span stack = read_span(body, read_u64(body));
    uint64_t valid = read_if(body, stack.size);
    stack.size = (size_t)MIN(stack.size, valid);
    return stack;
}

/* The sample's own fields are of the scheduler's BPF program, not of the sleeping thread. */
static bool read_off_cpu(struct sample *sample, bool big_endian)
{
    struct reader raw = reader_of(sample->raw, big_endian);
    sample->pid = (int32_t)read_u32(&raw);
    sample->tid = (int32_t)read_u32(&raw);
    sample->period = read_u64(&raw);
    sample->callchain = read_words(&raw, read_u64(&raw));
    sample->ip = word_at(sample->callchain, 1); /* after the marker; 0 without a stack */
    sample->mode = word_at(sample->callchain, 0) == CHAIN_KERNEL ? MODE_KERNEL : MODE_USER;
    return !raw.failed;
}

static void read_rare_fields(struct reader *body, const struct event_attr *attr,
                             struct sample *sample)
{
    uint64_t type = attr->sample_type;
    if (type & SAMPLE_RAW)
        sample->raw = read_span(body, read_u32(body));
    if (sample->event->is_off_cpu && !read_off_cpu(sample, body->big_endian))
        reader_fail(body);
    if (type & SAMPLE_BRANCH_STACK)
        sample->branches = read_branches(body, attr->branch_sample_type);
    if (type & SAMPLE_REGS_USER)
        sample->user_registers = read_registers(body, attr->user_register_mask);
    if (type & SAMPLE_STACK_USER)
        sample->user_stack = read_user_stack(body);
    sample->weight = read_if(body, type & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
    if (type & SAMPLE_WEIGHT_STRUCT) {
        sample->instruction_latency = (uint16_t)(sample->weight >> 32);
        sample->retire_latency = (uint16_t)(sample->weight >> 48);
        sample->weight = (uint32_t)sample->weight;
    }
    sample->data_source = read_if(body, type & SAMPLE_DATA_SRC);
    read_if(body, type & SAMPLE_TRANSACTION);
    if (type & SAMPLE_REGS_INTR)
        sample->interrupt_registers = read_registers(body, attr->interrupt_register_mask);
    sample->physical_address = read_if(body, type & SAMPLE_PHYS_ADDR);
    sample->cgroup = read_if(body, type & SAMPLE_CGROUP);
    sample->data_page_size = read_if(body, type & SAMPLE_DATA_PAGE_SIZE);
    sample->code_page_size = read_if(body, type & SAMPLE_CODE_PAGE_SIZE);
    sample->aux = read_span(body, read_if(body, type & SAMPLE_AUX));
}

bool sample_parse(const struct record *record, struct sample *sample)
{
    sample->layout = NULL;
    return sample_parse_over(record, sample);
}

/* From the counters on, in a sample that has more there than a call chain. */
static bool read_rest(const struct record *record, struct sample *sample)
{
    const struct event_attr *attr = sample->layout;
    struct reader body = body_from_counters(record);
    if (attr->sample_type & SAMPLE_READ)
        read_counters(&body, attr->read_format);
    if (attr->sample_type & SAMPLE_CALLCHAIN)
        sample->callchain = read_chain(&body);
    read_rare_fields(&body, attr, sample);
    return !body.failed;
}

ALWAYS_INLINE bool parse(const struct record *record, struct sample *sample, bool big_endian)
{
    const struct event *sampler = sampler_of(record);
    if (&sampler->layout != sample->layout)
        *sample = (struct sample){.layout = &sampler->layout};
    const struct field_offsets *at = &sampler->in_sample;
    struct reader body = reader_of(record->bytes, big_endian);
    struct words head = read_words(&body, 1U + at->count);
    if (body.failed)
        return false;
    sample->event = record->event;
    sample->record = record;
    sample->mode = record_mode(record);
    sample->pid = record->pid;
    sample->tid = record->tid;
    sample->cpu = record->cpu;
    if (at->id)
        sample->id = word_at(head, at->id);
    if (at->ip)
        sample->ip = word_at(head, at->ip);
    if (at->time)
        sample->time = word_at(head, at->time);
    if (at->addr)
        sample->addr = word_at(head, at->addr);
    sample->period = record->counter_delta ? record->counter_delta
                     : at->period          ? word_at(head, at->period)
                                           : sampler->layout.period;

    uint64_t type = sampler->layout.sample_type & ~(uint64_t)SAMPLE_IDENTIFIER;
    if (type >= SAMPLE_RAW || type & SAMPLE_READ)
        return read_rest(record, sample);
    if (type & SAMPLE_CALLCHAIN)
        sample->callchain = read_chain(&body);
    return !body.failed;
}

bool sample_parse_over(const struct record *record, struct sample *sample)
{
    if (record->event)
        return record->big_endian ? parse(record, sample, true) : parse(record, sample, false);
    *sample = (struct sample){.pid = -1, .tid = -1, .cpu = -1};
    return false;
}

void sample_attribute_off_cpu(struct record *record)
{
    struct sample sample;
    if (!sample_parse(record, &sample))
        return;
    record->pid = sample.pid;
    record->tid = sample.tid;
    record->misc = (uint16_t)((record->misc & ~MISC_MODE_MASK) | (int)sample.mode);
}

static unsigned branch_bits(uint64_t flags, bool big_endian, unsigned first, unsigned width)
{
    return (unsigned)(flags >> (big_endian ? 64 - first - width : first)) & ((1U << width) - 1);
}

struct branch sample_branch(const struct sample *sample, size_t index)
{
    uint64_t flags = word_at(sample->branches, 3 * index + 2);
    bool big_endian = sample->branches.big_endian;
    return (struct branch){
        .from = word_at(sample->branches, 3 * index),
        .to = word_at(sample->branches, 3 * index + 1),
        .mispredicted = branch_bits(flags, big_endian, 0, 1),
        .predicted = branch_bits(flags, big_endian, 1, 1),
        .in_transaction = branch_bits(flags, big_endian, 2, 1),
        .aborted = branch_bits(flags, big_endian, 3, 1),
        .cycles = (uint16_t)branch_bits(flags, big_endian, 4, 16),
        .type = (uint8_t)branch_bits(flags, big_endian, 20, 4),
        .speculation = (uint8_t)branch_bits(flags, big_endian, 24, 2),
        .new_type = (uint8_t)branch_bits(flags, big_endian, 26, 4),
        .not_taken = branch_bits(flags, big_endian, 33, 1),
    };
}

bool sample_register(const struct sample_registers *registers, unsigned index, uint64_t *value)
{
    if (index >= 64 || !(registers->mask >> index & 1))
        return false;
    uint64_t before = registers->mask & ((UINT64_C(1) << index) - 1);
    *value = word_at(registers->values, (size_t)__builtin_popcountll(before));
    return true;
}
