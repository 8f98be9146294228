#include "hwtrace/synthesis.h"

#include "resolve/lookup.h"

enum { WORDS_PER_BRANCH = 3, LONGEST_INSTRUCTION = 15 };
/* An estimated time may run a little ahead of the next exact one. More than this is damage. */
enum { TIME_OVERSHOOT_LIMIT = 10000000 };

static size_t room_for(size_t chain_length, size_t history_length)
{
    return (2 * chain_length + WORDS_PER_BRANCH * history_length) * sizeof(uint64_t);
}

void synthesis_start(struct synthesis *synthesis)
{
    const struct itrace *itrace = &synthesis->itrace;
    synthesis->record_limit = sizeof(struct whole_sample) + SAMPLE_EXTRA_LIMIT +
                              room_for(itrace->chain_length, itrace->history_length);
    synthesis->history_capacity = MAX(itrace->history_length, itrace->added_history_length);
    synthesis->to_skip = itrace->skipped;
    if (itrace->chain_length || itrace->added_chain_length || itrace->branches)
        synthesis->lookup = lookup_create(synthesis->plan->resolver);
    uint64_t ticks = itrace->unit == PERIOD_NANOSECONDS
                         ? timeline_ticks(&synthesis->plan->timeline, itrace->period)
                         : itrace->period;
    if (synthesis->plan->hardware->has_clock && itrace->unit != PERIOD_INSTRUCTIONS && ticks > 1)
        synthesis->period_ticks = UINT64_C(1) << (63 - __builtin_clzll(ticks));
}

static size_t copy_history(const struct synthesis *synthesis, const struct thread_state *thread,
                           size_t length, uint64_t *words)
{
    size_t count = MIN(thread->history_count, length);
    for (size_t i = 0; i < count; i++) {
        const struct past_branch *branch =
            &thread->history[(thread->history_count - 1 - i) % synthesis->history_capacity];
        *words++ = branch->from;
        *words++ = branch->to;
        *words++ = 0;
    }
    return count * WORDS_PER_BRANCH;
}

void synthesis_remember(const struct synthesis *synthesis, struct lane_state *lane,
                        struct past_branch branch)
{
    struct thread_state *thread = lane->thread;
    if (!thread->history)
        thread->history = memory_new(synthesis->history_capacity, sizeof *thread->history);
    thread->history[thread->history_count++ % synthesis->history_capacity] = branch;
}

void synthesis_add_instruction(struct synthesis *synthesis, const struct lane_state *lane,
                               const struct flow_context *context, const struct event *event,
                               enum cpu_mode mode, const struct trace_sample *fields)
{
    if (!event || synthesis_skips(synthesis))
        return;
    const struct itrace *itrace = &synthesis->itrace;
    const struct call_stack *stack = &lane->thread->stack;
    struct trace_sample *sample = (struct trace_sample *)(void *)synthesis->outbox.next;
    *sample = *fields;
    sample->call_depth = (uint16_t)call_stack_depth(stack);
    if (itrace->chain_length)
        sample->chain_words = (uint16_t)call_stack_chain(stack, sample->ip, mode,
                                                         itrace->chain_length, sample->words);
    sample->branch_words = (uint16_t)copy_history(synthesis, lane->thread, itrace->history_length,
                                                  sample->words + sample->chain_words);
    size_t size = sizeof *sample + (sample->chain_words + sample->branch_words) * sizeof(uint64_t);
    outbox_add_sample(&synthesis->outbox, event, mode, size, context);
}

uint8_t synthesis_instruction_size(struct synthesis *synthesis, const struct lane_state *lane,
                                   const struct step *step, uint64_t address)
{
    const struct plan *plan = synthesis->plan;
    if (!synthesis->code)
        synthesis->code = code_cache_create(plan->resolver, &plan->timeline);
    struct code_scope scope = code_scope_of_view(&lane->context.view, step->mode);
    uint8_t bytes[LONGEST_INSTRUCTION];
    size_t done = 0;
    while (done < sizeof bytes) {
        const struct code_line *line = code_line_at(synthesis->code, &scope, address + done);
        if (!line->size)
            break;
        size_t offset = (size_t)(address + done - line->start);
        size_t part = MIN(sizeof bytes - done, line->size - offset);
        memcpy(bytes + done, line->bytes + offset, part);
        done += part;
    }
    return (uint8_t)plan->decoder->instruction_size(step->set, (struct span){bytes, done});
}

static bool shows(const struct itrace *itrace, const struct flow_gap *gap)
{
    bool is_loss = gap->code == TRACE_CODE_LOST_DATA || gap->reason == REASON_TRACE_DATA_MISSING;
    if (is_loss ? itrace->hides_losses
                : gap->reason == REASON_TRACE_OVERFLOW && itrace->hides_overflows)
        return false;
    return itrace_has(itrace, 'e');
}

static void forget(struct thread_state *thread)
{
    call_stack_clear(&thread->stack);
    thread->history_count = 0;
}

void synthesis_gap(struct synthesis *synthesis, struct lane_state *lane, const struct flow_gap *gap)
{
    ranges_end(synthesis, lane);
    lane->period_runs = false;
    lane->due = lane->thread->history_count = 0;
    gap_totals_add(&synthesis->gaps, gap);
    /* Missing code returns to its callers, but in lost trace anything may have happened. */
    if (gap->reason != REASON_NO_CODE_BYTES)
        forget(lane->thread);
    if (!shows(&synthesis->itrace, gap))
        return;
    *(struct trace_error *)(void *)synthesis->outbox.next =
        (struct trace_error){gap->address, gap->reason, gap->code};
    outbox_add(&synthesis->outbox, RECORD_TRACE_ERROR, sizeof(struct trace_error), &lane->context);
}

static struct thread_state *thread_of(struct synthesis *synthesis, int32_t tid, int32_t cpu)
{
    /* Each CPU has an idle task of its own, and all have the id 0. */
    uint64_t key = (uint32_t)tid;
    if (tid <= 0)
        key |= (uint64_t)(uint32_t)cpu << 32;
    struct thread_state *thread = table_get(&synthesis->threads, key);
    if (!thread) {
        thread = NEW(struct thread_state);
        table_add(&synthesis->threads, key, thread);
    }
    return thread;
}

static void set_time(const struct synthesis *synthesis, struct lane_state *lane, uint64_t earlier,
                     uint64_t time)
{
    bool overshot = synthesis->plan->hardware->has_clock && earlier - time < TIME_OVERSHOOT_LIMIT;
    lane->context.time = overshot ? earlier : time;
}

static void take_context(struct synthesis *synthesis, struct lane_state *lane,
                         const struct flow_context *context)
{
    bool other_thread = !lane->thread || context->tid != lane->context.tid;
    /* Threads change in the kernel: if that is not seen, tracing was off. */
    if (other_thread && lane->last.mode == MODE_USER && !lane->stack_followed)
        ranges_end(synthesis, lane);
    if (!lane->context_changed)
        lane->before = lane->context;
    lane->context_changed = true;
    uint64_t earlier = lane->context.time;
    lane->context = *context;
    set_time(synthesis, lane, earlier, context->time);
    if (other_thread)
        lane->thread = thread_of(synthesis, context->tid, context->cpu);
}

/* `sample` gets what it lacks of the two, as long as these lengths allow. */
static void add_whole(struct synthesis *synthesis, const struct thread_state *thread,
                      const struct flow_context *context, struct sample *sample,
                      size_t chain_length, size_t history_length)
{
    uint64_t chain[2 * ITRACE_DEPTH_LIMIT], history[WORDS_PER_BRANCH * ITRACE_DEPTH_LIMIT];
    uint64_t type = sample->event->attr.sample_type;
    if (chain_length && (type & SAMPLE_CALLCHAIN) && !sample->callchain.count)
        sample->callchain = words_of(
            chain, call_stack_chain(&thread->stack, sample->ip, sample->mode, chain_length, chain));
    if (history_length && (type & SAMPLE_BRANCH_STACK) && !sample->branches.count)
        sample->branches =
            words_of(history, copy_history(synthesis, thread, history_length, history));
    size_t size = whole_sample_size(sample);
    if (!synthesis->outbox.count)
        outbox_restart(&synthesis->outbox, 1, size);
    whole_sample_store(sample, synthesis->outbox.next);
    outbox_add_sample(&synthesis->outbox, sample->event, sample->mode | MISC_WHOLE_SAMPLE, size,
                      context);
}

static void take_sample(struct synthesis *synthesis, struct lane_state *lane, const void *stored)
{
    struct sample sample;
    whole_sample_load(stored, &sample);
    sample.call_depth = call_stack_depth(&lane->thread->stack);
    struct flow_context context = lane->context;
    context.time = sample.time ? sample.time : context.time;
    if (!synthesis_skips(synthesis))
        add_whole(synthesis, lane->thread, &context, &sample, synthesis->itrace.chain_length,
                  synthesis->itrace.history_length);
}

void synthesis_amend(struct synthesis *synthesis, const struct record *record,
                     const struct view *view)
{
    struct sample sample;
    synthesis->outbox.count = synthesis->outbox.taken = 0;
    if (!sample_parse(record, &sample))
        return;
    sample.aux = (struct span){0};
    struct flow_context context = {*view, record->time, 0, sample.tid, sample.cpu};
    add_whole(synthesis, thread_of(synthesis, sample.tid, sample.cpu), &context, &sample,
              synthesis->itrace.added_chain_length, synthesis->itrace.added_history_length);
}

static void take_log(struct synthesis *synthesis, struct lane_state *lane, const char *line)
{
    if (synthesis->log) {
        fputs(line, synthesis->log);
        return;
    }
    size_t size = (strlen(line) + sizeof(uint64_t)) & -sizeof(uint64_t);
    memcpy(synthesis->outbox.next, line, size);
    outbox_add(&synthesis->outbox, RECORD_TRACE_LOG, size, &lane->context);
}

void synthesis_step(struct synthesis *synthesis, struct lane_state *lane,
                    const struct flow_block *block, const struct step *step)
{
    switch ((enum step_kind)step->kind) {
    case STEP_RANGE:
    case STEP_EXCEPTION:
    case STEP_EXCEPTION_RETURN:
        ranges_take(synthesis, lane, step);
        break;
    case STEP_BREAK:
        ranges_end(synthesis, lane);
        break;
    case STEP_RESTART:
        forget(lane->thread);
        break;
    case STEP_GAP:
        synthesis_gap(synthesis, lane, &block->gaps.items[step->value]);
        break;
    case STEP_CONTEXT:
        take_context(synthesis, lane, &block->contexts.items[step->value]);
        break;
    case STEP_TIME:
        set_time(synthesis, lane, lane->context.time, step->value);
        lane->context.view.time = step->target;
        break;
    case STEP_SAMPLE:
        if (!step->target || step->target != lane->state)
            take_sample(synthesis, lane, &block->words.items[step->value]);
        lane->state = step->target ? step->target : lane->state;
        break;
    case STEP_LOG:
        take_log(synthesis, lane, (const char *)&block->words.items[step->value]);
        break;
    default:
        runs_take_other(synthesis, lane, step);
        break;
    }
}

void synthesis_stop(struct synthesis *synthesis)
{
    struct thread_state *thread;
    for (size_t at = 0; (thread = table_next(&synthesis->threads, &at));) {
        array_free(&thread->stack.frames);
        free(thread->history);
        free(thread);
    }
    table_free(&synthesis->threads);
    synthesis->threads = (struct table){0};
    outbox_free(&synthesis->outbox);
    code_cache_destroy(synthesis->code);
    synthesis->code = NULL;
    lookup_destroy(synthesis->lookup);
    synthesis->lookup = NULL;
    synthesis->range.lane = NULL;
}
