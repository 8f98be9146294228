#include "hwtrace/records.h"

#include "base/lines.h"

#include <inttypes.h>

enum { CHUNK_SIZE = 64 * 1024 };

struct record_chunk {
    struct chunk chunk;
    uint64_t words[];
};

static void dispose_chunk(struct chunk *chunk)
{
    free(chunk);
}

void outbox_restart(struct outbox *outbox, size_t count, size_t size)
{
    outbox->count = outbox->taken = 0;
    if (outbox_has_room(outbox, count, size))
        return;
    outbox_free(outbox);
    size_t room = CHUNK_SIZE + count * size;
    struct record_chunk *storage = memory_resize(NULL, 1, sizeof *storage + room);
    storage->chunk = (struct chunk){1, dispose_chunk};
    outbox->chunk = &storage->chunk;
    outbox->next = (uint8_t *)storage->words;
    outbox->left = room;
}

void outbox_free(struct outbox *outbox)
{
    if (outbox->chunk)
        chunk_release(outbox->chunk);
    outbox->chunk = NULL;
    outbox->count = outbox->taken = outbox->left = 0;
}

enum { PART_COUNT = 6 };

/* Something that a sample points to. */
struct sample_part {
    const uint8_t **data;
    size_t size;
};

static void list_parts(struct sample *sample, struct sample_part parts[PART_COUNT])
{
    struct words *lists[] = {&sample->callchain, &sample->branches, &sample->user_registers.values,
                             &sample->interrupt_registers.values};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        *parts++ = (struct sample_part){&lists[i]->data, lists[i]->count * sizeof(uint64_t)};
    *parts++ = (struct sample_part){&sample->raw.data, sample->raw.size};
    *parts = (struct sample_part){&sample->user_stack.data, sample->user_stack.size};
}

static size_t padded(size_t size)
{
    return (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
}

size_t whole_sample_size(const struct sample *sample)
{
    struct sample_part parts[PART_COUNT];
    list_parts((struct sample *)sample, parts);
    size_t size = padded(sizeof(struct whole_sample));
    for (size_t i = 0; i < PART_COUNT; i++)
        size += padded(parts[i].size);
    return size;
}

void whole_sample_store(const struct sample *sample, void *place)
{
    struct whole_sample *whole = place;
    whole->fields = *sample;
    struct sample_part parts[PART_COUNT];
    list_parts(&whole->fields, parts);
    uint8_t *next = (uint8_t *)place + padded(sizeof *whole);
    for (size_t i = 0; i < PART_COUNT; next += padded(parts[i++].size))
        if (parts[i].size)
            memcpy(next, *parts[i].data, parts[i].size);
}

void whole_sample_load(const void *place, struct sample *sample)
{
    *sample = ((const struct whole_sample *)place)->fields;
    sample->layout = NULL;
    sample->record = NULL;
    struct sample_part parts[PART_COUNT];
    list_parts(sample, parts);
    const uint8_t *next = (const uint8_t *)place + padded(sizeof(struct whole_sample));
    for (size_t i = 0; i < PART_COUNT; next += padded(parts[i++].size))
        *parts[i].data = next;
}

void trace_sample_parse(const struct record *record, struct sample *sample)
{
    if (record->misc & MISC_WHOLE_SAMPLE) {
        whole_sample_load(record->bytes.data, sample);
        sample->pid = record->pid;
        sample->tid = record->tid;
        sample->cpu = record->cpu;
        sample->time = record->time;
        return;
    }
    const struct trace_sample *stored = (const void *)record->bytes.data;
    /* It marks a sample whose other fields are zero already, which saves clearing them. */
    static const struct event_attr brief_layout;
    if (sample->layout != &brief_layout)
        *sample = (struct sample){.layout = &brief_layout};
    sample->event = record->event;
    sample->mode = record_mode(record);
    sample->pid = record->pid;
    sample->tid = record->tid;
    sample->cpu = record->cpu;
    sample->time = record->time;
    sample->ip = stored->ip;
    sample->addr = stored->addr;
    sample->period = stored->period;
    sample->callchain = words_of(stored->words, stored->chain_words);
    sample->branches = words_of(stored->words + stored->chain_words, stored->branch_words);
    sample->addr_mode = stored->addr_mode;
    sample->executed = stored->executed;
    sample->stack_height = stored->stack_height;
    sample->instructions = stored->ipc_instructions;
    sample->cycles = stored->ipc_cycles;
    sample->flow = stored->flow;
    sample->call_depth = stored->call_depth;
    sample->instruction_size = stored->instruction_size;
    sample->is_thumb = stored->is_thumb;
}

static int code_of(enum reason reason)
{
    switch (reason) {
    case REASON_NO_CODE_BYTES:
    case REASON_TRACE_CODE_REPLACED:
        return TRACE_CODE_NO_INSTRUCTION;
    case REASON_TRACE_OVERFLOW:
        return TRACE_CODE_OVERFLOW;
    case REASON_TRACE_DATA_MISSING:
        return TRACE_CODE_LOST_DATA;
    default:
        return TRACE_CODE_MISMATCH;
    }
}

void trace_error_format(const struct record *record, struct text *line)
{
    if (record->type == RECORD_TRACE_LOG) {
        text_add(line, (const char *)record->bytes.data);
        return;
    }
    const struct trace_error *stored = (const void *)record->bytes.data;
    enum reason reason = stored->reason;
    text_format(line, " instruction trace error type 1 time %" PRIu64,
                record->time / NANOSECONDS_PER_SECOND);
    if (record->time)
        text_format(line, ".%09" PRIu64, record->time % NANOSECONDS_PER_SECOND);
    text_format(line, " cpu %d pid %d tid %d ip %#" PRIx64 " code %d: %s: %s\n", record->cpu,
                record->pid, record->tid, stored->address,
                stored->code ? (int)stored->code : code_of(reason), reason_word(reason),
                reason_meaning(reason));
}
