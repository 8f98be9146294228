/*
 * Samples of ranges, whose branches show their targets only with the next range. Their order and
 * rules are perf's.
 */
#include "hwtrace/synthesis.h"

enum {
    FLOW_EXCEPTION_RETURN = FLOW_BRANCH | FLOW_RETURN | FLOW_INTERRUPT,
    FLOW_SYSCALL_RETURN = FLOW_BRANCH | FLOW_RETURN | FLOW_SYSCALL,
};

static uint64_t range_end(const struct step *range)
{
    return range->value + range->size;
}

static uint64_t last_instruction(const struct step *range)
{
    return range_end(range) - range->last_size;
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
                                       const struct branch_sample *branch, uint64_t executed)
{
    if (!synthesis_wants_branch(synthesis, branch->flow))
        return NULL;
    *(struct trace_sample *)(void *)synthesis->outbox.next = (struct trace_sample){
        .ip = branch->ip,
        .addr = branch->target,
        .period = 1,
        .executed = (uint32_t)executed,
        .stack_height = branch->stack_height,
        .flow = (uint16_t)branch->flow,
        .call_depth = (uint16_t)branch->call_depth,
        .addr_mode = (uint8_t)branch->target_mode,
        .instruction_size = branch->size,
        .is_thumb = branch->is_thumb,
    };
    return outbox_add_sample(&synthesis->outbox, synthesis->branch_event, branch->mode,
                             sizeof(struct trace_sample), context);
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

/* `sample` has the instruction's address, size and flow; it lies in the lane's last range. */
static void add_instruction(struct synthesis *synthesis, struct lane_state *lane,
                            const struct flow_context *context, struct trace_sample *sample)
{
    sample->period = lane->executed - lane->last_sampled;
    sample->is_thumb = lane->last.set == INSTRUCTIONS_THUMB;
    synthesis_add_instruction(synthesis, lane, context, synthesis->instruction_event,
                              lane->last.mode, sample);
    lane->last_sampled = lane->executed;
}

/* Passes over `count` instructions of the range in progress; returns the size of the last. */
static uint8_t pass_instructions(struct synthesis *synthesis, uint64_t count)
{
    struct range_in_progress *range = &synthesis->range;
    const struct step *step = &range->lane->last;
    uint8_t size = step->last_size;
    range->left -= count;
    if (step->has_fixed_size)
        range->address += size * count;
    for (; count && !step->has_fixed_size; count--, range->address += size)
        size = synthesis_instruction_size(synthesis, range->lane, step, range->address);
    return size;
}

static void finish_range(struct synthesis *synthesis, struct lane_state *lane,
                         const struct branch_sample *branch)
{
    uint64_t executed = lane->executed - lane->last.count;
    struct outbox_entry *entry =
        branch ? add_branch(synthesis, &lane->context, branch, executed) : NULL;
    if (entry && lane->context_changed && branch->size)
        show_source(&entry->view, &lane->before.view, branch->ip);
    lane->context_changed = false;
}

/* As in perf, the instructions of a range come before the branch that led to it. */
void ranges_continue(struct synthesis *synthesis)
{
    struct range_in_progress *range = &synthesis->range;
    struct lane_state *lane = range->lane;
    uint64_t wanted = synthesis->itrace.period - (lane->executed - lane->last_sampled);
    if (range->left < wanted) {
        lane->executed += range->left;
        finish_range(synthesis, lane, range->has_branch ? &range->branch : NULL);
        range->lane = NULL;
        return;
    }
    uint8_t size = pass_instructions(synthesis, wanted);
    lane->executed += wanted;
    add_instruction(synthesis, lane, &lane->context,
                    &(struct trace_sample){.ip = range->address - size,
                                           .flow = (uint16_t)range->flow,
                                           .instruction_size = size});
}

static void follow_indirect(const struct synthesis *synthesis, struct lane_state *lane,
                            uint64_t target)
{
    const struct step *last = &lane->last;
    struct call_stack *stack = &lane->thread->stack;
    if (last->surely_returns) {
        call_stack_resume(stack, target);
    } else if (last->set == INSTRUCTIONS_64_BIT) {
        if (!jumps_follow(synthesis, lane, last->mode, last_instruction(last), target))
            call_stack_return(stack, target);
    } else if (!call_stack_return(stack, target)) { /* 32-bit code returns by such jumps */
        jumps_follow(synthesis, lane, last->mode, last_instruction(last), target);
    }
}

/* Applies the last instruction to the stack. `target` is 0 if unknown. */
static void follow_last(const struct synthesis *synthesis, struct lane_state *lane, uint64_t target)
{
    const struct step *last = &lane->last;
    if (lane->stack_followed || !last->taken)
        return;
    lane->stack_followed = true;
    if (last->flow & FLOW_CALL) {
        /* A call of the next instruction only fetches the program counter. */
        if (target != range_end(last))
            call_stack_push(&lane->thread->stack, range_end(last), last->mode, false);
    } else if (target && (last->flow & FLOW_RETURN)) {
        follow_indirect(synthesis, lane, target);
    }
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
    lane->thread->history_count = 0;
}

void ranges_end(struct synthesis *synthesis, struct lane_state *lane)
{
    if (!lane->flowing)
        return;
    flush_history(synthesis, lane);
    const struct step *last = &lane->last;
    uint32_t flow = last->flow | FLOW_BRANCH | FLOW_TRACE_END;
    struct flow_context context = context_for_last(lane);
    add_branch(synthesis, &context,
               &(struct branch_sample){last_instruction(last), last->last_size,
                                       last->set == INSTRUCTIONS_THUMB, last->mode, 0, last->mode,
                                       flow, lane_indentation(lane, flow),
                                       call_stack_height(&lane->thread->stack)},
               lane->executed);
    follow_last(synthesis, lane, 0);
    if (!last->taken)
        call_stack_push(&lane->thread->stack, range_end(last), last->mode, true);
    lane->flowing = false;
}

static void take_range(struct synthesis *synthesis, struct lane_state *lane,
                       const struct step *range)
{
    /* Without a branch, the trace can only jump if the code at hand is not the code that ran. */
    if (lane->flowing && !lane->last.taken && range->value != range_end(&lane->last))
        synthesis_gap(synthesis, lane, &(struct flow_gap){REASON_TRACE_SYNC_LOST});

    struct branch_sample branch = {
        .target = range->value, .mode = range->mode, .target_mode = range->mode};
    bool has_branch = !lane->flowing || lane->last.taken;
    if (!lane->flowing) {
        branch.flow = FLOW_BRANCH | FLOW_TRACE_BEGIN;
        call_stack_resume(&lane->thread->stack, range->value);
    } else {
        bool ends_syscall = lane->last.flow == FLOW_EXCEPTION_RETURN && range->follows_syscall;
        branch.ip = last_instruction(&lane->last);
        branch.size = lane->last.last_size;
        branch.mode = lane->last.mode;
        branch.is_thumb = lane->last.set == INSTRUCTIONS_THUMB;
        branch.flow = ends_syscall ? FLOW_SYSCALL_RETURN : lane->last.flow;
        follow_last(synthesis, lane, range->value);
        if (has_branch && synthesis->history_capacity)
            synthesis_remember(synthesis, lane,
                               (struct past_branch){last_instruction(&lane->last), range->value});
    }
    branch.call_depth = lane_indentation(lane, branch.flow);
    branch.stack_height = call_stack_height(&lane->thread->stack);
    lane->last = *range;
    lane->flowing = true;
    lane->stack_followed = false;

    uint64_t period = synthesis->itrace.period;
    if (period && range->count >= period - (lane->executed - lane->last_sampled)) {
        synthesis->range = (struct range_in_progress){lane,        range->value, range->count,
                                                      branch.flow, has_branch,   branch};
    } else {
        lane->executed += range->count;
        finish_range(synthesis, lane, has_branch ? &branch : NULL);
    }
}

/* As in perf, an exception takes the place of the last instruction's own branch. */
static void take_exception(const struct synthesis *synthesis, struct lane_state *lane,
                           struct step exception)
{
    struct step *last = &lane->last;
    uint64_t resumption = exception.value;
    if (lane->flowing) {
        if (!resumption && !last->taken)
            resumption = range_end(last);
        follow_last(synthesis, lane, resumption);
        last->flow = exception.flow;
        last->taken = lane->stack_followed = true;
    } else {
        call_stack_resume(&lane->thread->stack, resumption);
    }
    call_stack_push(&lane->thread->stack, resumption, exception.mode ? exception.mode : last->mode,
                    true);
}

void ranges_take(struct synthesis *synthesis, struct lane_state *lane, const struct step *step)
{
    if (step->kind == STEP_RANGE) {
        take_range(synthesis, lane, step);
    } else if (step->kind == STEP_EXCEPTION) {
        take_exception(synthesis, lane, *step);
    } else {
        lane->last.flow = FLOW_EXCEPTION_RETURN;
        lane->last.taken = lane->last.surely_returns = true;
    }
}

/* As in perf, no sample marks the very end of a lane. */
void ranges_end_piece(struct synthesis *synthesis, struct lane_state *lane, bool is_last)
{
    if (!is_last)
        ranges_end(synthesis, lane);
    else if (lane->flowing)
        flush_history(synthesis, lane);
}
