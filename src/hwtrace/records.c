#include "hwtrace/records.h"

#include "base/lines.h"

#include <inttypes.h>

enum { CHUNK_SIZE = 64 * 1024 };

/* The codes of perf's Intel PT decoder, which scripts that read these lines know. */
enum { CODE_NO_INSTRUCTION = 5, CODE_MISMATCH = 6, CODE_OVERFLOW = 7, CODE_LOST_DATA = 8 };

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

void trace_sample_parse(const struct record *record, struct sample *sample)
{
    const struct trace_sample *stored = (const void *)record->bytes.data;
    *sample = (struct sample){
        .event = record->event,
        .mode = record_mode(record),
        .pid = record->pid,
        .tid = record->tid,
        .cpu = record->cpu,
        .time = record->time,
        .ip = stored->ip,
        .addr = stored->addr,
        .period = stored->period,
        .callchain = words_of(stored->words, stored->chain_words),
        .branches = words_of(stored->words + stored->chain_words, stored->branch_words),
        .addr_mode = stored->addr_mode,
        .flow = stored->flow,
        .call_depth = stored->call_depth,
        .instruction_size = stored->instruction_size,
        .is_thumb = stored->is_thumb,
    };
}

static int code_of(enum reason reason)
{
    switch (reason) {
    case REASON_NO_CODE_BYTES:
    case REASON_TRACE_CODE_REPLACED:
        return CODE_NO_INSTRUCTION;
    case REASON_TRACE_OVERFLOW:
        return CODE_OVERFLOW;
    case REASON_TRACE_DATA_MISSING:
        return CODE_LOST_DATA;
    default:
        return CODE_MISMATCH;
    }
}

void trace_error_format(const struct record *record, struct text *line)
{
    const struct trace_error *stored = (const void *)record->bytes.data;
    enum reason reason = (enum reason)stored->reason;
    text_format(line, " instruction trace error type 1 time %" PRIu64,
                record->time / NANOSECONDS_PER_SECOND);
    if (record->time)
        text_format(line, ".%09" PRIu64, record->time % NANOSECONDS_PER_SECOND);
    text_format(line, " cpu %d pid %d tid %d ip %#" PRIx64 " code %d: %s: %s\n", record->cpu,
                record->pid, record->tid, stored->address, code_of(reason), reason_word(reason),
                reason_meaning(reason));
}
