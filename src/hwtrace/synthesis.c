#include "hwtrace/synthesis.h"

enum {
    WORDS_PER_BRANCH = 3,
    FLOW_EXCEPTION_RETURN = FLOW_BRANCH | FLOW_RETURN | FLOW_INTERRUPT,
    FLOW_SYSCALL_RETURN = FLOW_BRANCH | FLOW_RETURN | FLOW_SYSCALL,
};

struct past_branch {
    uint64_t from;
    uint64_t to;
};

static uint64_t range_end(const struct step *range)
{
    return range->value + range->size;
}

static uint64_t last_instruction(const struct step *range)
{
    return range_end(range) - range->last_size;
}

size_t synthesis_record_limit(const struct synthesis *synthesis)
{
    size_t words =
        2 * synthesis->itrace.chain_length + WORDS_PER_BRANCH * synthesis->itrace.history_length;
    return sizeof(struct trace_sample) + words * sizeof(uint64_t);
}

static const struct flow_context *context_of_last(const struct lane_state *lane)
{
    return lane->context_changed ? &lane->before : &lane->context;
}

/* The context of the last range, at the present time. */
static struct flow_context context_for_last(const struct lane_state *lane)
{
    struct flow_context context = *context_of_last(lane);
    context.time = lane->context.time;
    return context;
}

static struct outbox_entry *add_branch(struct synthesis *synthesis,
                                       const struct flow_context *context,
                                       const struct branch_sample *branch)
{
    const struct itrace *itrace = &synthesis->itrace;
    if (!itrace->branches || (itrace->branch_filter && !(branch->flow & itrace->branch_filter)))
        return NULL;
    const struct step *source = &branch->source;
    *(struct trace_sample *)(void *)synthesis->outbox.next = (struct trace_sample){
        .ip = last_instruction(source),
        .addr = branch->target,
        .period = 1,
        .flow = (uint16_t)branch->flow,
        .call_depth = (uint16_t)branch->call_depth,
        .addr_mode = (uint8_t)branch->target_mode,
        .instruction_size = source->last_size,
        .is_thumb = source->set == INSTRUCTIONS_T32,
    };
    struct outbox_entry *entry =
        outbox_add(&synthesis->outbox, RECORD_TRACE_SAMPLE, sizeof(struct trace_sample), context);
    entry->record.event = synthesis->branch_event;
    entry->record.misc = (uint16_t)(source->size ? source->mode : branch->target_mode);
    return entry;
}

/* Both ends of a branch are named through one view, though they may have had two. */
static void show_source(struct view *view, const struct view *source, uint64_t address)
{
    if (regions_find(source->user->regions, address) != regions_find(view->user->regions, address))
        view->user = source->user;
    if (regions_find(source->kernel->symbols, address) !=
        regions_find(view->kernel->symbols, address))
        view->kernel = source->kernel;
}

static size_t copy_history(const struct synthesis *synthesis, const struct lane_state *lane,
                           uint64_t *words)
{
    size_t length = synthesis->itrace.history_length;
    size_t count = MIN(lane->history_count, length);
    for (size_t i = 0; i < count; i++) {
        const struct past_branch *branch = &lane->history[(lane->history_count - 1 - i) % length];
        *words++ = branch->from;
        *words++ = branch->to;
        *words++ = 0;
    }
    return count * WORDS_PER_BRANCH;
}

static void remember_branch(const struct synthesis *synthesis, struct lane_state *lane,
                            struct past_branch branch)
{
    size_t length = synthesis->itrace.history_length;
    if (!lane->history)
        lane->history = memory_new(length, sizeof *lane->history);
    lane->history[lane->history_count++ % length] = branch;
}

/* `fields` has the instruction's address, size and flow; it lies in the lane's last range. */
static void add_instruction(struct synthesis *synthesis, struct lane_state *lane,
                            const struct flow_context *context, const struct trace_sample *fields)
{
    struct trace_sample *sample = (struct trace_sample *)(void *)synthesis->outbox.next;
    *sample = *fields;
    sample->period = lane->instructions;
    sample->call_depth = (uint16_t)call_stack_depth(lane->stack);
    sample->is_thumb = lane->last.set == INSTRUCTIONS_T32;
    if (synthesis->itrace.chain_length)
        sample->chain_words =
            (uint16_t)call_stack_chain(lane->stack, sample->ip, lane->last.mode,
                                       synthesis->itrace.chain_length, sample->words);
    sample->branch_words =
        (uint16_t)copy_history(synthesis, lane, sample->words + sample->chain_words);

    size_t size = sizeof *sample + (sample->chain_words + sample->branch_words) * sizeof(uint64_t);
    struct outbox_entry *entry = outbox_add(&synthesis->outbox, RECORD_TRACE_SAMPLE, size, context);
    entry->record.event = synthesis->instruction_event;
    entry->record.misc = lane->last.mode;
    lane->instructions = 0;
}

/* Passes over `count` instructions of the range in progress; returns the size of the last. */
static uint8_t pass_instructions(struct synthesis *synthesis, uint64_t count)
{
    struct range_in_progress *range = &synthesis->range;
    const struct lane_state *lane = range->lane;
    range->left -= count;
    if (lane->last.set != INSTRUCTIONS_T32) {
        range->address += 4 * count;
        return 4;
    }
    if (!synthesis->code)
        synthesis->code = code_cache_create(synthesis->plan->resolver, &synthesis->plan->timeline);
    struct code_scope scope = code_scope_of_view(&lane->context.view, lane->last.mode);
    uint8_t size = 0;
    for (; count; count--, range->address += size) {
        uint64_t high_byte = range->address + 1;
        const struct code_line *line = code_line_at(synthesis->code, &scope, high_byte);
        size = line->size && line->bytes[high_byte - line->start] >= 0xe8 ? 4 : 2;
    }
    return size;
}

static void finish_range(struct synthesis *synthesis, struct lane_state *lane,
                         const struct branch_sample *branch)
{
    struct outbox_entry *entry = branch ? add_branch(synthesis, &lane->context, branch) : NULL;
    if (entry && lane->context_changed && branch->source.size)
        show_source(&entry->view, &lane->before.view, last_instruction(&branch->source));
    lane->context_changed = false;
}

/* As in perf, the instructions of a range come before the branch that led to it. */
void synthesis_continue_range(struct synthesis *synthesis)
{
    struct range_in_progress *range = &synthesis->range;
    struct lane_state *lane = range->lane;
    uint64_t wanted = synthesis->itrace.period - lane->instructions;
    if (range->left < wanted) {
        lane->instructions += range->left;
        finish_range(synthesis, lane, range->has_branch ? &range->branch : NULL);
        range->lane = NULL;
        return;
    }
    uint8_t size = pass_instructions(synthesis, wanted);
    lane->instructions += wanted;
    add_instruction(synthesis, lane, &lane->context,
                    &(struct trace_sample){.ip = range->address - size,
                                           .flow = (uint16_t)range->flow,
                                           .instruction_size = size});
}

/* Applies the last instruction to the stack. `target` is 0 if unknown. */
static void follow_last(struct lane_state *lane, uint64_t target)
{
    const struct step *last = &lane->last;
    if (lane->stack_followed || !last->taken)
        return;
    lane->stack_followed = true;
    if (last->flow & FLOW_CALL) {
        /* A call of the next instruction only fetches the program counter. */
        if (target != range_end(last))
            call_stack_push(lane->stack, range_end(last), last->mode, false);
    } else if (target && (last->flow & FLOW_RETURN)) {
        if (last->surely_returns)
            call_stack_resume(lane->stack, target);
        else
            call_stack_return(lane->stack, target);
    }
}

/* perf indents a return as deep as its call. */
static uint32_t indentation(const struct lane_state *lane, uint32_t flow)
{
    return call_stack_depth(lane->stack) + !!(flow & FLOW_RETURN);
}

/* Branches that no sample has shown yet must not be lost. */
static void flush_history(struct synthesis *synthesis, struct lane_state *lane)
{
    if (synthesis->itrace.history_length && synthesis->itrace.period) {
        struct flow_context context = context_for_last(lane);
        add_instruction(synthesis, lane, &context,
                        &(struct trace_sample){.ip = last_instruction(&lane->last),
                                               .flow = lane->last.flow,
                                               .instruction_size = lane->last.last_size});
    }
    lane->history_count = 0;
}

static void end_flow(struct synthesis *synthesis, struct lane_state *lane)
{
    if (!lane->flowing)
        return;
    flush_history(synthesis, lane);
    const struct step *last = &lane->last;
    uint32_t flow = last->flow | FLOW_BRANCH | FLOW_TRACE_END;
    struct flow_context context = context_for_last(lane);
    add_branch(synthesis, &context,
               &(struct branch_sample){*last, 0, last->mode, flow, indentation(lane, flow)});
    follow_last(lane, 0);
    if (!last->taken)
        call_stack_push(lane->stack, range_end(last), last->mode, true);
    lane->flowing = false;
}

static void take_gap(struct synthesis *synthesis, struct lane_state *lane,
                     const struct flow_gap *gap)
{
    end_flow(synthesis, lane);
    gap_totals_add(&synthesis->gaps, gap);
    /* Missing code returns to its callers, but in lost trace anything may have happened. */
    if (gap->reason != REASON_NO_CODE_BYTES)
        lane->stack->frames.count = 0;
    if (!synthesis->itrace.errors)
        return;
    *(struct trace_error *)(void *)synthesis->outbox.next =
        (struct trace_error){gap->address, gap->reason};
    outbox_add(&synthesis->outbox, RECORD_TRACE_ERROR, sizeof(struct trace_error), &lane->context);
}

static void take_range(struct synthesis *synthesis, struct lane_state *lane, struct step range)
{
    /* Without a branch, the trace can only jump if the code at hand is not the code that ran. */
    if (lane->flowing && !lane->last.taken && range.value != range_end(&lane->last))
        take_gap(synthesis, lane, &(struct flow_gap){REASON_TRACE_SYNC_LOST});

    struct branch_sample branch = {.target = range.value, .target_mode = range.mode};
    bool has_branch = !lane->flowing || lane->last.taken;
    if (!lane->flowing) {
        branch.flow = FLOW_BRANCH | FLOW_TRACE_BEGIN;
        call_stack_resume(lane->stack, range.value);
    } else {
        bool ends_syscall = lane->last.flow == FLOW_EXCEPTION_RETURN && range.follows_syscall;
        branch.source = lane->last;
        branch.flow = ends_syscall ? FLOW_SYSCALL_RETURN : lane->last.flow;
        follow_last(lane, range.value);
        if (has_branch && synthesis->itrace.history_length)
            remember_branch(synthesis, lane,
                            (struct past_branch){last_instruction(&lane->last), range.value});
    }
    branch.call_depth = indentation(lane, branch.flow);
    lane->last = range;
    lane->flowing = true;
    lane->stack_followed = false;

    uint64_t period = synthesis->itrace.period;
    if (period && range.count >= period - lane->instructions) {
        synthesis->range = (struct range_in_progress){lane,        range.value, range.count,
                                                      branch.flow, has_branch,  branch};
    } else {
        lane->instructions += range.count;
        finish_range(synthesis, lane, has_branch ? &branch : NULL);
    }
}

/* As in perf, an exception takes the place of the last instruction's own branch. */
static void take_exception(struct lane_state *lane, struct step exception)
{
    struct step *last = &lane->last;
    uint64_t resumption = exception.value;
    if (lane->flowing) {
        if (!resumption && !last->taken)
            resumption = range_end(last);
        follow_last(lane, resumption);
        last->flow = exception.flow;
        last->taken = lane->stack_followed = true;
    } else {
        call_stack_resume(lane->stack, resumption);
    }
    call_stack_push(lane->stack, resumption, exception.mode ? exception.mode : last->mode, true);
}

static struct call_stack *stack_of(struct synthesis *synthesis, const struct flow_context *context)
{
    /* Each CPU has an idle task of its own, and all have the id 0. */
    uint64_t key = (uint32_t)context->tid;
    if (context->tid <= 0)
        key |= (uint64_t)(uint32_t)context->cpu << 32;
    struct call_stack *stack = table_get(&synthesis->stacks, key);
    if (!stack) {
        stack = NEW(struct call_stack);
        table_add(&synthesis->stacks, key, stack);
    }
    return stack;
}

static void take_context(struct synthesis *synthesis, struct lane_state *lane,
                         const struct flow_context *context)
{
    bool other_thread = !lane->stack || context->tid != lane->context.tid;
    /* Threads change in the kernel: if that is not seen, tracing was off. */
    if (other_thread && lane->last.mode == MODE_USER && !lane->stack_followed)
        end_flow(synthesis, lane);
    if (!lane->context_changed)
        lane->before = lane->context;
    lane->context_changed = true;
    lane->context = *context;
    if (other_thread) {
        lane->stack = stack_of(synthesis, context);
        lane->history_count = 0;
    }
}

void synthesis_step(struct synthesis *synthesis, struct lane_state *lane,
                    const struct flow_block *block, struct step step)
{
    switch ((enum step_kind)step.kind) {
    case STEP_RANGE:
        take_range(synthesis, lane, step);
        break;
    case STEP_EXCEPTION:
        take_exception(lane, step);
        break;
    case STEP_EXCEPTION_RETURN:
        lane->last.flow = FLOW_EXCEPTION_RETURN;
        lane->last.taken = lane->last.surely_returns = true;
        break;
    case STEP_BREAK:
        end_flow(synthesis, lane);
        break;
    case STEP_GAP:
        take_gap(synthesis, lane, &block->gaps.items[step.value]);
        break;
    case STEP_CONTEXT:
        take_context(synthesis, lane, &block->contexts.items[step.value]);
        break;
    }
}

/* As in perf, no sample marks the very end of a lane. */
void synthesis_end_piece(struct synthesis *synthesis, struct lane_state *lane, bool is_last)
{
    if (!is_last)
        end_flow(synthesis, lane);
    else if (lane->flowing)
        flush_history(synthesis, lane);
}

void lane_state_free(struct lane_state *lane)
{
    free(lane->history);
    lane->history = NULL;
}

void synthesis_stop(struct synthesis *synthesis)
{
    struct call_stack *stack;
    for (size_t at = 0; (stack = table_next(&synthesis->stacks, &at));) {
        array_free(&stack->frames);
        free(stack);
    }
    table_free(&synthesis->stacks);
    synthesis->stacks = (struct table){0};
    outbox_free(&synthesis->outbox);
    free(synthesis->code);
    synthesis->code = NULL;
    synthesis->range.lane = NULL;
}
