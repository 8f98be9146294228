/* -D: the bytes of each record, and the fields of each sample. */
#include "output/script/printer.h"
#include "perfdata/side_band.h"

#include <inttypes.h>

enum { BYTES_PER_LINE = 16 };

static void add_byte_lines(struct text *out, struct span bytes)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t start = 0; start < bytes.size; start += BYTES_PER_LINE) {
        char line[4 * BYTES_PER_LINE + 2];
        memset(line, ' ', sizeof line);
        char *characters = line + (size_t)3 * BYTES_PER_LINE + 2;
        for (size_t i = 0; i < MIN(bytes.size - start, BYTES_PER_LINE); i++) {
            uint8_t byte = bytes.data[start + i];
            line[3 * i + 1] = digits[byte >> 4];
            line[3 * i + 2] = digits[byte & 15];
            characters[i] = (char)(byte >= ' ' && byte <= '~' ? byte : '.');
        }
        text_format(out, ".  %04zx: %.*s\n", start, (int)sizeof line, line);
    }
}

/* Without the trace or the tracing data that follow some of perf's own records. */
static struct span own_bytes(const struct record *record)
{
    struct reader header = reader_at(record->bytes, RECORD_BODY_OFFSET - 2, record->big_endian);
    size_t size = read_u16(&header);
    bool has_payload = record->type == RECORD_AUXTRACE || record->type == RECORD_TRACING_DATA;
    return (struct span){record->bytes.data, has_payload ? size : record->bytes.size};
}

static void add_bytes_and_place(struct text *out, const struct session *session,
                                const struct record *record)
{
    struct span bytes = own_bytes(record);
    uint64_t offset = record_offset(record);
    AUTO_TEXT struct text path = {0};
    text_add_printable(&path, session->info->path, strlen(session->info->path));
    text_format(out, "\n%#" PRIx64 "@%s [%#zx]: event: %u\n.\n. ... raw event: size %zu bytes\n",
                offset, session->info->is_pipe ? "pipe" : text_string(&path), bytes.size,
                record->type, bytes.size);
    add_byte_lines(out, bytes);
    text_add_char(out, '\n');
    const struct event *event =
        record->event ? record->event : recording_event(session->recording, 0);
    if (event->attr.sample_type & SAMPLE_CPU)
        text_format(out, "%d ", record->event ? record->cpu : 0);
    if (event->attr.sample_type & SAMPLE_TIME)
        text_format(out, "%" PRIu64 " ", record->time);
    text_format(out, "%#" PRIx64 " [%#zx]: ", offset, bytes.size);
}

void dump_side_band(struct text *out, struct printer *printer, const struct record *record,
                    const struct view *view)
{
    add_bytes_and_place(out, printer->script->session, record);
    uint64_t lost;
    bool is_loss = record->type == RECORD_LOST || record->type == RECORD_LOST_SAMPLES;
    if (!is_loss || !lost_parse(record, &lost)) {
        add_record_text(out, printer, record, view);
        return;
    }
    struct reader body = record_body(record);
    if (record->type == RECORD_LOST)
        text_format(out, "PERF_RECORD_LOST: id:%" PRIu64 ": lost:%" PRIu64 "\n", read_u64(&body),
                    lost);
    else
        text_format(out, "PERF_RECORD_LOST_SAMPLES: lost samples :%" PRIu64 "\n", lost);
}

static const char *marker_name(uint64_t word)
{
    switch (word) {
    case CHAIN_HYPERVISOR:
        return " (PERF_CONTEXT_HV)";
    case CHAIN_KERNEL:
        return " (PERF_CONTEXT_KERNEL)";
    case CHAIN_USER:
        return " (PERF_CONTEXT_USER)";
    case CHAIN_GUEST:
        return " (PERF_CONTEXT_GUEST)";
    case CHAIN_GUEST_KERNEL:
        return " (PERF_CONTEXT_GUEST_KERNEL)";
    case CHAIN_GUEST_USER:
        return " (PERF_CONTEXT_GUEST_USER)";
    default:
        return "";
    }
}

static void add_chain(struct text *out, struct words chain)
{
    text_format(out, "... FP chain: nr:%zu\n", chain.count);
    for (size_t i = 0; i < chain.count; i++)
        text_format(out, "..... %2zu: %016" PRIx64 "%s\n", i, word_at(chain, i),
                    marker_name(word_at(chain, i)));
}

static void add_branch_calls(struct text *out, const struct sample *sample)
{
    size_t count = sample_branch_count(sample);
    text_format(out, "... branch callstack: nr:%zu\n", count + 1);
    for (size_t i = 0; count && i <= count; i++)
        text_format(out, "..... %2zu: %016" PRIx64 "\n", i,
                    i ? sample_branch(sample, i - 1).from : sample_branch(sample, 0).to);
}

static void add_branches(struct text *out, const struct sample *sample)
{
    text_format(out, "... branch stack: nr:%zu\n", sample_branch_count(sample));
    for (size_t i = 0; i < sample_branch_count(sample); i++) {
        struct branch branch = sample_branch(sample, i);
        text_format(out,
                    "..... %2zu: %016" PRIx64 " -> %016" PRIx64 " %u cycles %c%c%c%c 0 %s %s\n", i,
                    branch.from, branch.to, branch.cycles, branch.mispredicted ? 'M' : ' ',
                    branch.predicted ? 'P' : ' ', branch.aborted ? 'A' : ' ',
                    branch.in_transaction ? 'T' : ' ', branch_type_name(&branch),
                    branch_speculation_name(&branch));
    }
}

static void add_register_lines(struct text *out, const struct arch *arch, const char *kind,
                               const struct sample_registers *registers)
{
    if (registers->abi == REGISTERS_NONE)
        return;
    text_format(out, "... %s regs: mask 0x%" PRIx64 " ABI %s\n", kind, registers->mask,
                registers->abi == REGISTERS_32_BIT ? "32-bit" : "64-bit");
    uint64_t value;
    for (unsigned index = 0; index < 64; index++)
        if (sample_register(registers, index, &value))
            text_format(out, ".... %-5s 0x%016" PRIx64 "\n", register_name(arch, index), value);
}

static void add_stacks(struct text *out, const struct arch *arch, const struct sample *sample)
{
    uint64_t type = sample->layout->sample_type;
    if (type & SAMPLE_CALLCHAIN)
        add_chain(out, sample->callchain);
    if (sample->layout->branch_sample_type & BRANCH_SAMPLE_CALL_STACK)
        add_branch_calls(out, sample);
    else if (type & SAMPLE_BRANCH_STACK)
        add_branches(out, sample);
    add_register_lines(out, arch, "user", &sample->user_registers);
    add_register_lines(out, arch, "intr", &sample->interrupt_registers);
    if (!(type & SAMPLE_STACK_USER))
        return;
    /* perf gives the offset of the size that precedes the stack. */
    const uint8_t *start = sample->user_stack.data;
    text_format(out, "... ustack: size %zu", sample->user_stack.size);
    if (start)
        text_format(out, ", offset 0x%zx",
                    (size_t)(start - sample->record->bytes.data) - sizeof(uint64_t));
    text_add_char(out, '\n');
}

static void add_memory_fields(struct text *out, const struct sample *sample)
{
    uint64_t type = sample->layout->sample_type;
    if (type & SAMPLE_WEIGHT_STRUCT)
        text_format(out, "... weight: %" PRIu64 ",0x%x,0x%x\n", sample->weight,
                    sample->instruction_latency, sample->retire_latency);
    else if (type & SAMPLE_WEIGHT)
        text_format(out, "... weight: %" PRIu64 "\n", sample->weight);
    if (type & SAMPLE_DATA_SRC)
        text_format(out, " . data_src: 0x%" PRIx64 "\n", sample->data_source);
    if (type & SAMPLE_PHYS_ADDR)
        text_format(out, " .. phys_addr: 0x%" PRIx64 "\n", sample->physical_address);
    if (type & SAMPLE_DATA_PAGE_SIZE) {
        text_add(out, " .. data page size:");
        add_page_size(out, sample->data_page_size);
        text_add_char(out, '\n');
    }
    if (type & SAMPLE_CODE_PAGE_SIZE) {
        text_add(out, " .. code page size:");
        add_page_size(out, sample->code_page_size);
        text_add_char(out, '\n');
    }
}

static void add_counters(struct text *out, const struct sample *sample)
{
    struct sample_counters counters;
    if (!sample_counters_parse(sample->record, &counters))
        return;
    uint64_t format = sample->layout->read_format;
    size_t time_count =
        (size_t) !!(format & FORMAT_TIME_ENABLED) + !!(format & FORMAT_TIME_RUNNING);
    /* A group's times come before its counters; a lone counter's, after its value. */
    struct words times = counters.words;
    times.count = time_count;
    times.data = format & FORMAT_GROUP ? times.data - time_count * sizeof(uint64_t)
                                       : times.data + sizeof(uint64_t);
    text_add(out, "... sample_read:\n");
    if (format & FORMAT_TIME_ENABLED)
        text_format(out, "...... time enabled %016" PRIx64 "\n", word_at(times, 0));
    if (format & FORMAT_TIME_RUNNING)
        text_format(out, "...... time running %016" PRIx64 "\n", word_at(times, time_count - 1));
    if (format & FORMAT_GROUP)
        text_format(out, ".... group nr %zu\n", counters.count);
    for (size_t at = 0; at < counters.words.count; at += counters.stride) {
        text_format(out, "..... id %016" PRIx64 ", value %016" PRIx64,
                    word_at(counters.words, at + counters.id_index), word_at(counters.words, at));
        if (format & FORMAT_LOST)
            text_format(out, ", lost %" PRIu64,
                        word_at(counters.words, at + counters.id_index + 1));
        text_add_char(out, '\n');
    }
}

/* A sample that reads counters comes once for each of them. */
static bool is_repeat(struct printer *printer, const struct record *record)
{
    struct record last = printer->last_dumped;
    printer->last_dumped = *record;
    return record->counter_delta && record->bytes.data == last.bytes.data &&
           record->time == last.time;
}

void dump_sample(struct text *out, struct printer *printer, const struct named_sample *sample)
{
    const struct session *session = printer->script->session;
    const struct sample *fields = &sample->fields;
    if (!fields->record)
        return;
    if (!is_repeat(printer, fields->record)) {
        /* With the period as recorded, not the change of a counter. */
        struct record record = *fields->record;
        record.counter_delta = 0;
        struct sample recorded;
        sample_parse(&record, &recorded);
        add_bytes_and_place(out, session, &record);
        text_format(out,
                    "PERF_RECORD_SAMPLE(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64
                    " addr: %#" PRIx64 "\n",
                    record.misc, fields->pid, fields->tid, fields->ip, recorded.period,
                    fields->addr);
        add_stacks(out, session->arch, fields);
        add_memory_fields(out, fields);
        add_counters(out, fields);
    }
    const struct object *object = sample->frame->object;
    text_format(out, " ... thread: %s:%d\n ...... dso: %s\n", sample->view.task->comm, fields->tid,
                object->kind == OBJECT_NONE ? "<not found>" : object->path);
}
