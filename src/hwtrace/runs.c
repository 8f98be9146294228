/* Samples of runs, whose branches come with their targets. Their order and rules are perf's. */
#include "hwtrace/synthesis.h"

/* A retpoline calls past a trap of about this size, and then returns to somewhere else. */
enum { RETPOLINE_SIZE = 16 };

static uint16_t shown_flow(const struct step *step)
{
    return step->flow & (uint16_t)~FLOW_INDIRECT_JUMP;
}

/* Between readings of the clock, an instruction counts as one tick. */
static uint64_t estimated_ticks(const struct lane_state *lane)
{
    return lane->ticks + (lane->executed - lane->ticks_executed);
}

static uint64_t next_due(const struct synthesis *synthesis, struct lane_state *lane)
{
    uint64_t period = synthesis->period_ticks;
    if (!period)
        return synthesis->itrace.period ? lane->last_sampled + synthesis->itrace.period
                                        : UINT64_MAX;
    uint64_t now = estimated_ticks(lane) + !lane->period_runs;
    uint64_t start = now & -period;
    if (start > lane->sampled_ticks) {
        if (lane->period_runs)
            return lane->executed + 1;
        lane->sampled_ticks = start;
        lane->period_runs = true;
    }
    return lane->executed + (start < lane->sampled_ticks ? period : period - (now - start));
}

/* Cycles are exact only at the instruction that they were counted for. */
static void add_ipc(const struct synthesis *synthesis, const struct lane_state *lane,
                    struct counts *last, struct trace_sample *sample)
{
    if (lane->cycles == last->cycles ||
        (lane->executed - lane->cycles_executed > 1 && !itrace_has(&synthesis->itrace, 'A')))
        return;
    sample->ipc_instructions = (uint32_t)MIN(lane->executed - last->instructions, UINT32_MAX);
    sample->ipc_cycles = (uint32_t)MIN(lane->cycles - last->cycles, UINT32_MAX);
    *last = (struct counts){lane->executed, lane->cycles};
}

static void sample_instruction(struct synthesis *synthesis, struct lane_state *lane,
                               enum cpu_mode mode, const struct trace_sample *fields)
{
    struct trace_sample sample = *fields;
    sample.period = lane->executed - lane->last_sampled;
    lane->last_sampled = lane->executed;
    lane->due = 0;
    if (synthesis->period_ticks) {
        uint64_t start = estimated_ticks(lane) & -synthesis->period_ticks;
        lane->sampled_ticks =
            start > lane->sampled_ticks ? start : lane->sampled_ticks + synthesis->period_ticks;
    }
    struct trace_sample of_cycles = sample;
    if (synthesis->instruction_event) {
        add_ipc(synthesis, lane, &lane->at_instruction, &sample);
        synthesis_add_instruction(synthesis, lane, &lane->context, synthesis->instruction_event,
                                  mode, &sample);
    }
    if (synthesis->cycle_event && lane->cycles != lane->at_cycles.cycles) {
        of_cycles.period = lane->cycles - lane->at_cycles.cycles;
        lane->at_cycles.cycles = lane->cycles;
        synthesis_add_instruction(synthesis, lane, &lane->context, synthesis->cycle_event, mode,
                                  &of_cycles);
    }
}

/* Counts the run's instructions up to the next sample, and makes it if the run has it. */
static void count_to_sample(struct synthesis *synthesis, struct lane_state *lane,
                            const struct step *run)
{
    if (!lane->due)
        lane->due = next_due(synthesis, lane);
    uint64_t count = MIN(lane->due - lane->executed, run->run_count - lane->passed);
    lane->executed += count;
    lane->passed += (unsigned)count;
    if (lane->executed != lane->due)
        return;
    struct trace_sample sample = {.ip = run->value + run->run_size - run->last_size,
                                  .addr = run->target,
                                  .addr_mode = run->target_mode,
                                  .flow = shown_flow(run),
                                  .instruction_size = run->last_size};
    if (lane->passed < run->run_count || !run->last_size) {
        sample.addr = 0;
        sample.flow &= FLOW_IN_TRANSACTION;
        for (; count; count--, lane->passed_bytes += sample.instruction_size) {
            sample.ip = run->value + lane->passed_bytes;
            sample.instruction_size = synthesis_instruction_size(synthesis, lane, run, sample.ip);
        }
    } else if (!run->taken) {
        sample.addr = 0;
    }
    sample_instruction(synthesis, lane, run->mode, &sample);
}

static void follow_return(struct call_stack *stack, const struct step *run)
{
    if (call_stack_return(stack, run->target))
        return;
    size_t count = stack->frames.count;
    if (count && run->value - stack->frames.items[count - 1].return_address <= RETPOLINE_SIZE)
        stack->frames.count--;
    else
        call_stack_resume(stack, run->target);
}

static inline void follow(const struct synthesis *synthesis, struct lane_state *lane,
                          const struct step *step)
{
    struct call_stack *stack = &lane->thread->stack;
    uint64_t next = step->value + step->run_size;
    if (step->flow & FLOW_CALL) {
        /* A call of the next instruction only fetches the program counter. */
        if (step->target && step->target != next)
            call_stack_push(stack, next, step->mode, step->flow & (FLOW_INTERRUPT | FLOW_SYSCALL));
    } else if (step->flow & FLOW_TRACE_BEGIN) {
        call_stack_resume(stack, step->target);
    } else if (step->target && (step->flow & FLOW_INDIRECT_JUMP)) {
        jumps_follow(synthesis, lane, step->mode, next - step->last_size, step->target);
    } else if (step->target) {
        follow_return(stack, step);
    }
}

static void add_branch(struct synthesis *synthesis, struct lane_state *lane,
                       const struct step *step)
{
    struct trace_sample *sample = (struct trace_sample *)(void *)synthesis->outbox.next;
    *sample = (struct trace_sample){
        .ip = step->value + step->run_size - step->last_size,
        .addr = step->target,
        .period = 1,
        .executed = (uint32_t)lane->executed,
        .stack_height = call_stack_height(&lane->thread->stack),
        .flow = shown_flow(step),
        .call_depth = (uint16_t)lane_indentation(lane, step->flow),
        .addr_mode = step->target_mode,
        .instruction_size = step->last_size,
    };
    add_ipc(synthesis, lane, &lane->at_branch, sample);
    outbox_add_sample(&synthesis->outbox, synthesis->branch_event, step->mode, sizeof *sample,
                      &lane->context);
}

/* Where tracing pauses, control is expected back at the next instruction. */
static void pause_flow(struct lane_state *lane, const struct step *step)
{
    bool has_frame = (step->flow & FLOW_CALL) && step->target;
    if (!has_frame && (step->flow & (FLOW_CALL | FLOW_ASYNC) || !step->target))
        call_stack_push(&lane->thread->stack, step->value + step->run_size, step->mode, true);
    lane->period_runs = false;
    lane->due = 0;
}

static inline void take_branch(struct synthesis *synthesis, struct lane_state *lane,
                               const struct step *step)
{
    if (step->flow & (FLOW_CALL | FLOW_RETURN | FLOW_INDIRECT_JUMP | FLOW_TRACE_BEGIN))
        follow(synthesis, lane, step);
    if (synthesis->history_capacity)
        synthesis_remember(
            synthesis, lane,
            (struct past_branch){step->value + step->run_size - step->last_size, step->target});
    if (synthesis_wants_branch(synthesis, step->flow))
        add_branch(synthesis, lane, step);
    if (step->flow & FLOW_TRACE_END)
        pause_flow(lane, step);
}

/* Passes the runs that yield no sample, where only calls, returns and indirect jumps leave a mark.
 */
static size_t pass_runs(const struct synthesis *synthesis, struct lane_state *lane,
                        const struct step *steps, size_t count)
{
    const struct itrace *itrace = &synthesis->itrace;
    bool keeps_stack = itrace->chain_length || itrace->added_chain_length;
    unsigned marking =
        FLOW_TRACE_END | (keeps_stack ? FLOW_CALL | FLOW_RETURN | FLOW_INDIRECT_JUMP : 0);
    uint64_t executed = lane->executed, due = lane->due;
    size_t i = 0;
    for (; i < count && steps[i].kind == STEP_RUN && executed + steps[i].run_count < due; i++) {
        if (steps[i].flow & marking) {
            if (steps[i].flow & FLOW_TRACE_END)
                break;
            follow(synthesis, lane, &steps[i]);
        }
        executed += steps[i].run_count;
    }
    lane->executed = executed;
    return i;
}

size_t runs_take(struct synthesis *synthesis, struct lane_state *lane, const struct step *steps,
                 size_t count)
{
    bool is_sparse = !synthesis->itrace.branches && !synthesis->history_capacity;
    size_t i = 0;
    while (synthesis_has_room(synthesis)) {
        if (is_sparse && !lane->passed)
            i += pass_runs(synthesis, lane, steps + i, count - i);
        const struct step *run = &steps[i];
        if (i == count || run->kind != STEP_RUN)
            break;
        if (!lane->passed && lane->executed + run->run_count < lane->due) {
            lane->executed += run->run_count;
        } else {
            count_to_sample(synthesis, lane, run);
            if (lane->passed < run->run_count)
                continue;
            lane->passed = lane->passed_bytes = 0;
        }
        if (run->taken)
            take_branch(synthesis, lane, run);
        i++;
    }
    return i;
}

void runs_take_other(struct synthesis *synthesis, struct lane_state *lane, const struct step *step)
{
    switch (step->kind) {
    case STEP_CLOCK:
        lane->ticks = MAX(lane->ticks, step->value);
        lane->ticks_executed = lane->executed;
        lane->due = 0;
        break;
    case STEP_CYCLES:
        lane->cycles += step->value;
        lane->cycles_executed = lane->executed + step->target;
        break;
    case STEP_ADDRESS:
        synthesis_add_instruction(synthesis, lane, &lane->context, synthesis->instruction_event,
                                  step->mode,
                                  &(struct trace_sample){.ip = step->value, .period = 1});
        break;
    default:
        take_branch(synthesis, lane, step);
        lane->cycles_executed = lane->executed - 2;
        break;
    }
}
