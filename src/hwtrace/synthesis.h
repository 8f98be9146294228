/* Makes samples of the steps of a flow. It is cheap, and runs on the one thread that reads. */
#pragma once

#include "hwtrace/call_stack.h"
#include "hwtrace/gaps.h"
#include "hwtrace/plan.h"
#include "hwtrace/records.h"

#include <stdio.h>

/* The most records that one step adds to the outbox before room is checked again. */
enum { RECORDS_PER_STEP = 6 };

struct past_branch {
    uint64_t from;
    uint64_t to;
};

/* What is remembered of a thread, on whichever CPU it runs. */
struct thread_state {
    struct call_stack stack;
    struct past_branch *history; /* a ring */
    size_t history_count;
};

/* Where a lane stood at an earlier sample. */
struct counts {
    uint64_t instructions;
    uint64_t cycles;
};

/* What is remembered of one CPU or thread. Zeroed memory is the start of its trace. */
struct lane_state {
    struct flow_context context;
    struct thread_state *thread;
    uint64_t state;        /* see flow_add_change() */
    uint64_t executed;     /* instructions so far */
    uint64_t last_sampled; /* the same at the last sample of them */

    /* For ranges.c. */
    bool flowing;
    bool context_changed;       /* since `last` */
    struct step last;           /* the last range, while flowing */
    struct flow_context before; /* its context, if that has changed */
    bool stack_followed;        /* the stack shows the effect of its last instruction */

    /* For runs.c. */
    uint64_t due;          /* `executed` at the next sample; 0: to be worked out */
    unsigned passed;       /* instructions of the present run that have been counted */
    unsigned passed_bytes; /* and their size */
    uint64_t ticks;
    uint64_t ticks_executed; /* `executed` when the clock was read */
    uint64_t sampled_ticks;  /* the start of the last period that has its sample */
    bool period_runs;
    uint64_t cycles;
    uint64_t cycles_executed; /* `executed` when they were counted */
    struct counts at_branch, at_instruction, at_cycles;
};

/* A branch whose target is known. */
struct branch_sample {
    uint64_t ip; /* this and the size are 0 at the start of trace */
    uint8_t size;
    bool is_thumb;
    enum cpu_mode mode;
    uint64_t target;
    enum cpu_mode target_mode;
    uint32_t flow;
    uint32_t call_depth;
    uint32_t stack_height;
};

/* The samples of one range, which may be too many to make at once. */
struct range_in_progress {
    struct lane_state *lane; /* NULL: none */
    uint64_t address;        /* of the first instruction that has not been counted */
    uint64_t left;
    uint32_t flow;
    bool has_branch;
    struct branch_sample branch;
};

struct synthesis {
    const struct plan *plan;
    struct itrace itrace;
    const struct event *branch_event;
    const struct event *instruction_event;
    const struct event *cycle_event;
    FILE *log; /* NULL unless the decoder's log goes to a file */

    struct outbox outbox;
    size_t record_limit; /* the size that a record can have */
    size_t history_capacity;
    uint64_t period_ticks; /* a power of two, if the period is one of time */
    uint64_t to_skip;
    struct gap_totals gaps;
    struct table threads;
    struct code_cache *code; /* for the sizes of instructions */
    struct lookup *lookup;   /* for the ends of jumps; NULL if no sample tells of the stack */
    struct range_in_progress range;
};

void synthesis_start(struct synthesis *synthesis);
/* Frees all but the totals of the gaps. */
void synthesis_stop(struct synthesis *synthesis);

static inline bool synthesis_has_room(const struct synthesis *synthesis)
{
    return outbox_has_room(&synthesis->outbox, RECORDS_PER_STEP, synthesis->record_limit);
}

/* Takes any step but a run, and only while no range is in progress. */
void synthesis_step(struct synthesis *synthesis, struct lane_state *lane,
                    const struct flow_block *block, const struct step *step);
/* Gives a sample of the recording its thread's stack or branches, and puts it in the outbox. */
void synthesis_amend(struct synthesis *synthesis, const struct record *record,
                     const struct view *view);

/* ranges.c */
void ranges_take(struct synthesis *synthesis, struct lane_state *lane, const struct step *step);
void ranges_continue(struct synthesis *synthesis);
void ranges_end(struct synthesis *synthesis, struct lane_state *lane);
void ranges_end_piece(struct synthesis *synthesis, struct lane_state *lane, bool is_last);

/* runs.c. Takes the runs at the start of `steps` while the outbox has room; returns how many. */
size_t runs_take(struct synthesis *synthesis, struct lane_state *lane, const struct step *steps,
                 size_t count);
void runs_take_other(struct synthesis *synthesis, struct lane_state *lane, const struct step *step);

/* jumps.c. Applies an indirect jump to the stack. False if names do not tell what it does. */
bool jumps_follow(const struct synthesis *synthesis, struct lane_state *lane, enum cpu_mode mode,
                  uint64_t source, uint64_t target);

/* What ranges.c and runs.c share. */
void synthesis_gap(struct synthesis *synthesis, struct lane_state *lane,
                   const struct flow_gap *gap);
/* Adds `fields` with the stack and the branches that were asked for. */
void synthesis_add_instruction(struct synthesis *synthesis, const struct lane_state *lane,
                               const struct flow_context *context, const struct event *event,
                               enum cpu_mode mode, const struct trace_sample *fields);
uint8_t synthesis_instruction_size(struct synthesis *synthesis, const struct lane_state *lane,
                                   const struct step *step, uint64_t address);
void synthesis_remember(const struct synthesis *synthesis, struct lane_state *lane,
                        struct past_branch branch);

/* Whether the next sample is among those that --itrace=sN leaves out. */
static inline bool synthesis_skips(struct synthesis *synthesis)
{
    return synthesis->to_skip && synthesis->to_skip--;
}

static inline bool synthesis_wants_branch(struct synthesis *synthesis, uint32_t flow)
{
    const struct itrace *itrace = &synthesis->itrace;
    return itrace->branches && (!itrace->branch_filter || (flow & itrace->branch_filter)) &&
           !synthesis_skips(synthesis);
}

/* perf indents a return as deep as its call. */
static inline uint32_t lane_indentation(const struct lane_state *lane, uint32_t flow)
{
    return call_stack_depth(&lane->thread->stack) + !!(flow & FLOW_RETURN);
}
