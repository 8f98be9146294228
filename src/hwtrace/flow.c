#include "hwtrace/flow.h"

#include "hwtrace/records.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_INSTRUCTION = 15, LOG_LINE_WORDS = 16 };

static int32_t running_thread(const struct flow_writer *writer)
{
    const struct fragment *fragment = writer->piece->fragment;
    int32_t traced = writer->traced_tid;
    if (writer->holds_thread)
        return writer->scope.tid;
    /* A kernel that does not maintain context ids leaves them 0, which is the idle task's too. */
    bool plausible = traced > 0 || (!traced && writer->scope.mode != MODE_USER);
    if (fragment->per_thread)
        return traced > 0 && space_knows_task(writer->timeline->space, traced) ? traced
                                                                               : fragment->tid;
    if (plausible)
        return traced;
    struct window window = writer->scope.window;
    if (writer->piece->timestamps == TIMESTAMPS_DATE && writer->time)
        window.earliest = window.latest = writer->time;
    /* The buffer's thread need not be the one on another CPU, unless there is no other process. */
    int32_t cpu = writer->piece->cpu;
    bool knows_owner = cpu == fragment->cpu || writer->timeline->process_count <= 1;
    return timeline_thread(writer->timeline, cpu, window, knows_owner ? fragment->tid : -1);
}

static bool settle(struct flow_writer *writer)
{
    struct code_scope *scope = &writer->scope;
    uint64_t identity = scope->identity, instant = scope->instant;
    scope->tid = running_thread(writer);
    code_scope_settle(scope, writer->timeline);
    writer->context_written = false;
    if (scope->identity == identity && (scope->instant == instant || !writer->read_transient))
        return false;
    writer->read_transient = false;
    return true;
}

void flow_writer_start(struct flow_writer *writer, const struct timeline *timeline,
                       const struct piece *piece)
{
    *writer = (struct flow_writer){
        .timeline = timeline,
        .piece = piece,
        .scope.window = piece->window,
        /* Positions are only roughly in order between the buffers of several threads. */
        .scope.horizon = timeline->uses_positions ? UINT64_MAX : piece->window.latest,
        .traced_tid = -1,
        .time = timeline->uses_positions ? 0 : piece->fragment->time,
    };
    settle(writer);
}

bool flow_set_task(struct flow_writer *writer, int32_t traced_tid, enum cpu_mode mode)
{
    if (traced_tid == writer->traced_tid && mode == writer->scope.mode)
        return false;
    writer->traced_tid = traced_tid;
    writer->scope.mode = mode;
    return settle(writer);
}

bool flow_set_timestamps(struct flow_writer *writer, uint64_t previous, uint64_t next)
{
    writer->context_written = false;
    if (writer->piece->timestamps != TIMESTAMPS_DATE) {
        writer->order = next ? next : previous;
        return false;
    }
    const struct timeline *timeline = writer->timeline;
    struct window window = writer->piece->window;
    if (previous)
        writer->time = window.earliest = timeline_convert(timeline, previous);
    if (next)
        writer->time = window.latest = timeline_convert(timeline, next);
    if (timeline->uses_positions)
        return false;
    writer->scope.window = window;
    return settle(writer);
}

bool flow_set_time(struct flow_writer *writer, uint64_t timestamp)
{
    const struct timeline *timeline = writer->timeline;
    struct code_scope *scope = &writer->scope;
    uint64_t time = timeline_convert(timeline, timestamp);
    if (writer->piece->timestamps != TIMESTAMPS_DATE ||
        (time == writer->time && writer->quiet.latest))
        return false;
    writer->time = time;
    if (!timeline->uses_positions) {
        scope->window = (struct window){time, time};
        if (time < writer->quiet.earliest || time >= writer->quiet.latest) {
            writer->quiet = timeline_quiet(timeline, time);
            return settle(writer);
        }
        scope->view.time = time;
        scope->instant = hash_mix(scope->identity, hash_mix(time, (uint32_t)scope->tid));
    }
    if (writer->written_moment)
        writer->context_written = false;
    if (writer->context_written)
        array_push(&writer->block->steps,
                   (struct step){.kind = STEP_TIME, .value = time, .target = scope->view.time});
    return writer->read_transient;
}

void flow_review_thread(struct flow_writer *writer)
{
    settle(writer);
}

/* Without dates, nothing tells whether this code ran, or the code whose place it took. */
static bool is_ambiguous(const struct flow_writer *writer, const struct code_line *line)
{
    return line->replaced_at > writer->scope.window.earliest &&
           writer->piece->timestamps != TIMESTAMPS_DATE;
}

size_t flow_read(struct flow_writer *writer, uint64_t address, uint8_t *bytes, size_t size)
{
    size_t done = 0;
    while (done < MIN(size, LONGEST_INSTRUCTION)) {
        const struct code_line *line = code_line_at(writer->code, &writer->scope, address + done);
        writer->read_transient |= line->transient;
        if (!line->size || is_ambiguous(writer, line))
            break;
        size_t offset = (size_t)(address + done - line->start);
        size_t part = MIN(size - done, line->size - offset);
        memcpy(bytes + done, line->bytes + offset, part);
        done += part;
    }
    return done;
}

static void add_context(struct flow_writer *writer, uint64_t moment)
{
    const struct code_scope *scope = &writer->scope;
    struct flow_context context = {
        .view = moment ? timeline_view(writer->timeline, scope->tid, moment) : scope->view,
        .time = writer->time,
        .order = writer->order,
        .tid = scope->tid,
        .cpu = writer->piece->cpu,
    };
    struct flow_block *block = writer->block;
    array_push(&block->steps, (struct step){.kind = STEP_CONTEXT, .value = block->contexts.count});
    array_push(&block->contexts, context);
    writer->context_written = true;
    writer->written_moment = moment;
}

void flow_use_moment(struct flow_writer *writer, uint64_t moment)
{
    if (!writer->context_written || moment != writer->written_moment)
        add_context(writer, moment);
}

static uint64_t *add_words(struct flow_writer *writer, enum step_kind kind, size_t count)
{
    struct flow_block *block = writer->block;
    if (!writer->context_written)
        add_context(writer, 0);
    array_push(&block->steps, (struct step){.kind = (uint8_t)kind, .value = block->words.count});
    array_reserve(&block->words, block->words.count + count);
    block->words.count += count;
    return block->words.items + block->words.count - count;
}

void flow_add_change(struct flow_writer *writer, const struct sample *sample, uint64_t state)
{
    size_t size = whole_sample_size(sample);
    if (size > sizeof(struct whole_sample) + SAMPLE_EXTRA_LIMIT)
        return;
    whole_sample_store(sample, add_words(writer, STEP_SAMPLE, size / sizeof(uint64_t)));
    writer->block->steps.items[writer->block->steps.count - 1].target = state;
    writer->open_gap.reason = REASON_NONE;
}

void flow_add_sample(struct flow_writer *writer, const struct sample *sample)
{
    flow_add_change(writer, sample, 0);
}

void flow_log(struct flow_writer *writer, const char *format, ...)
{
    char line[LOG_LINE_WORDS * sizeof(uint64_t)] = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    line[strlen(line)] = '\n';
    memcpy(add_words(writer, STEP_LOG, LOG_LINE_WORDS), line, sizeof line);
}

struct step *flow_add_range(struct flow_writer *writer, uint64_t address, uint32_t count,
                            enum cpu_mode *mode)
{
    const struct code_line *line = code_line_at(writer->code, &writer->scope, address);
    flow_use_moment(writer, line->moment);
    writer->open_gap.reason = REASON_NONE;
    if (writer->logs)
        flow_log(writer, "range %#" PRIx64 ": %u instructions", address, count);
    struct flow_block *block = writer->block;
    array_reserve(&block->steps, block->steps.count + 1);
    *mode = line->mode;
    return &block->steps.items[block->steps.count++];
}

void flow_add(struct flow_writer *writer, struct step step)
{
    if (step.kind == STEP_ADDRESS) {
        const struct code_line *line = code_line_at(writer->code, &writer->scope, step.value);
        flow_use_moment(writer, line->moment);
        step.mode = line->mode & 7U;
        writer->open_gap.reason = REASON_NONE;
    } else if (step.kind != STEP_BREAK && step.kind != STEP_EXCEPTION_RETURN) {
        /* An exception goes on the stack of its thread, which may not have run yet. */
        if (!writer->context_written)
            add_context(writer, 0);
        if (step.kind == STEP_EXCEPTION)
            step.mode = writer->scope.mode & 7U;
    }
    if (writer->logs && step.kind == STEP_EXCEPTION)
        flow_log(writer, "exception, to return to %#" PRIx64, step.value);
    array_push(&writer->block->steps, step);
}

void flow_add_error(struct flow_writer *writer, enum reason reason, uint64_t address,
                    enum trace_code code)
{
    struct flow_gap gap = {reason, address};
    if (reason == REASON_NO_CODE_BYTES) {
        const struct code_line *line = code_line_at(writer->code, &writer->scope, address);
        gap = is_ambiguous(writer, line)
                  ? (struct flow_gap){REASON_TRACE_CODE_REPLACED, address}
                  : (struct flow_gap){reason, address, line->object, line->remedy};
    }
    /* A decoder tries again at each address that the trace gives; it is all one gap. */
    if (!code && gap.reason == writer->open_gap.reason && gap.object == writer->open_gap.object)
        return;
    gap.code = code;
    writer->open_gap = gap;
    if (writer->logs)
        flow_log(writer, "gap at %#" PRIx64 ": %s", address, reason_word(gap.reason));
    writer->overflowed |= reason == REASON_TRACE_OVERFLOW;
    if (!writer->context_written)
        add_context(writer, 0);
    struct flow_block *block = writer->block;
    array_push(&block->steps, (struct step){.kind = STEP_GAP, .value = block->gaps.count});
    array_push(&block->gaps, gap);
}

void flow_add_gap(struct flow_writer *writer, enum reason reason, uint64_t address)
{
    flow_add_error(writer, reason, address, TRACE_CODE_OF_REASON);
}

void flow_block_free(struct flow_block *block)
{
    while (block) {
        struct flow_block *next = block->next;
        array_free(&block->steps);
        array_free(&block->contexts);
        array_free(&block->gaps);
        array_free(&block->words);
        free(block);
        block = next;
    }
}
