/* Makes samples of the steps of a flow. It is cheap, and runs on the one thread that reads. */
#pragma once

#include "hwtrace/call_stack.h"
#include "hwtrace/gaps.h"
#include "hwtrace/itrace.h"
#include "hwtrace/plan.h"
#include "hwtrace/records.h"

/* The most records that one call below adds to the outbox. */
enum { RECORDS_PER_STEP = 5 };

/* What is remembered of one CPU or thread. Zeroed memory is the start of its trace. */
struct lane_state {
    struct flow_context context;
    struct call_stack *stack;
    bool flowing;
    bool context_changed;       /* since `last` */
    struct step last;           /* the last range, while flowing */
    struct flow_context before; /* its context, if that has changed */
    bool stack_followed;        /* the stack shows the effect of its last instruction */
    uint64_t instructions;      /* since the last sample of them */
    struct past_branch *history;
    size_t history_count;
};

/* A branch whose target is known. */
struct branch_sample {
    struct step source; /* the range that it ends; empty at the start of trace */
    uint64_t target;
    enum cpu_mode target_mode;
    uint32_t flow;
    uint32_t call_depth;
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

    struct outbox outbox;
    struct gap_totals gaps;
    struct table stacks;
    struct code_cache *code; /* for the lengths of Thumb instructions */
    struct range_in_progress range;
};

/* The size that a record can have. */
size_t synthesis_record_limit(const struct synthesis *synthesis);
/* Only while no range is in progress. */
void synthesis_step(struct synthesis *synthesis, struct lane_state *lane,
                    const struct flow_block *block, struct step step);
void synthesis_continue_range(struct synthesis *synthesis);
void synthesis_end_piece(struct synthesis *synthesis, struct lane_state *lane, bool is_last);

void lane_state_free(struct lane_state *lane);
/* Frees all but the totals of the gaps. */
void synthesis_stop(struct synthesis *synthesis);
