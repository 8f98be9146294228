/* The records that a trace yields, and the storage in which they wait for the pipeline. */
#pragma once

#include "hwtrace/flow.h"
#include "hwtrace/trace.h"

/* A call chain and then a branch history follow it, as words. */
struct trace_sample {
    uint64_t ip;
    uint64_t addr;
    uint64_t period;
    uint32_t executed;
    uint32_t stack_height;
    uint32_t ipc_instructions;
    uint32_t ipc_cycles;
    uint16_t chain_words;
    uint16_t branch_words;
    uint16_t flow;
    uint16_t call_depth;
    uint8_t addr_mode;
    uint8_t instruction_size;
    bool is_thumb;
    uint64_t words[];
};

/* A sample with all its fields. What they point to follows it. */
struct whole_sample {
    struct sample fields;
};

size_t whole_sample_size(const struct sample *sample);
void whole_sample_store(const struct sample *sample, void *place);
void whole_sample_load(const void *place, struct sample *sample);

struct trace_error {
    uint64_t address;
    enum reason reason;
    enum trace_code code;
};

enum { OUTBOX_CAPACITY = 64 };

struct outbox_entry {
    struct record record;
    struct view view;
};

/* Zeroed memory is empty. */
struct outbox {
    struct outbox_entry entries[OUTBOX_CAPACITY];
    size_t count;
    size_t taken;
    struct chunk *chunk;
    uint8_t *next;
    size_t left;
};

/* Whether `count` more records of up to `size` bytes fit. */
static inline bool outbox_has_room(const struct outbox *outbox, size_t count, size_t size)
{
    return outbox->count + count <= OUTBOX_CAPACITY && outbox->left >= count * size;
}

/* Empties it, and makes such room. */
void outbox_restart(struct outbox *outbox, size_t count, size_t size);
void outbox_free(struct outbox *outbox);

/* Adds the `size` bytes that were written at `outbox->next`. */
static inline struct outbox_entry *outbox_add(struct outbox *outbox, uint32_t type, size_t size,
                                              const struct flow_context *context)
{
    struct outbox_entry *entry = &outbox->entries[outbox->count++];
    /* The other members stay zero; clearing them each time would take half the time. */
    struct record *record = &entry->record;
    record->bytes = (struct span){outbox->next, size};
    record->chunk = outbox->chunk;
    record->event = NULL;
    record->time = context->time;
    record->pid = context->view.task->tid == context->tid ? context->view.task->pid : context->tid;
    record->tid = context->tid;
    record->cpu = context->cpu;
    record->type = type;
    record->misc = 0;
    record->big_endian = BYTE_ORDER == BIG_ENDIAN;
    entry->view = context->view;
    outbox->next += size;
    outbox->left -= size;
    return entry;
}

/* In a record's `misc`: its bytes are a whole_sample, not a trace_sample. */
enum { MISC_WHOLE_SAMPLE = 1 << 15 };

static inline struct outbox_entry *outbox_add_sample(struct outbox *outbox,
                                                     const struct event *event, unsigned misc,
                                                     size_t size,
                                                     const struct flow_context *context)
{
    struct outbox_entry *entry = outbox_add(outbox, RECORD_TRACE_SAMPLE, size, context);
    entry->record.event = event;
    entry->record.misc = (uint16_t)misc;
    return entry;
}
