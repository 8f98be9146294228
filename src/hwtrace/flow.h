/*
 * The flow of control, in a form that does not depend on the trace protocol. A decoder describes
 * it to a flow writer, which works out thread, time and code, and leaves blocks of compact steps.
 */
#pragma once

#include "hwtrace/code_cache.h"
#include "hwtrace/fragments.h"

enum instruction_set { INSTRUCTIONS_A64, INSTRUCTIONS_A32, INSTRUCTIONS_T32 };

enum step_kind {
    STEP_RANGE,            /* instructions that ran in sequence, from `value` on */
    STEP_EXCEPTION,        /* will return to `value`, if that is not 0 */
    STEP_EXCEPTION_RETURN, /* the last instruction was one */
    STEP_BREAK,            /* tracing was off for a while, as configured */
    STEP_GAP,              /* `value` is the index of a gap of the block */
    STEP_CONTEXT,          /* `value` is the index of the context of the steps that follow */
};

struct step {
    uint64_t value;
    uint32_t size : 22; /* in bytes */
    uint32_t kind : 3;
    uint32_t flow : 7;   /* FLOW_ bits of the last instruction, or of the exception */
    uint32_t count : 21; /* of instructions */
    uint32_t last_size : 3;
    uint32_t set : 2;
    uint32_t taken : 1;
    uint32_t surely_returns : 1; /* FLOW_RETURN covers indirect jumps too, as in perf */
    uint32_t follows_syscall : 1;
    uint32_t mode : 3;
};

/* The most bytes that a range may have. */
enum { RANGE_SIZE_LIMIT = 1 << 21 };

struct flow_context {
    struct view view;
    uint64_t time;
    uint64_t order; /* among equal times */
    int32_t tid;
    int32_t cpu;
};

struct flow_gap {
    enum reason reason;
    uint64_t address; /* 0: none */
    const struct object *object;
    const char *remedy;
};

struct flow_block {
    ARRAY(struct step) steps;
    ARRAY(struct flow_context) contexts;
    ARRAY(struct flow_gap) gaps;
    struct flow_block *next;
};

/* How the timestamps in a trace are used. */
enum timestamp_use { TIMESTAMPS_IGNORED, TIMESTAMPS_ORDER, TIMESTAMPS_DATE };

/* What one source of trace wrote into one fragment. Pieces decode independently of each other. */
struct piece {
    const struct fragment *fragment;
    size_t source; /* the decoder's number for it */
    int32_t cpu;
    struct window window;
    enum timestamp_use timestamps;
    size_t successor; /* the next piece of the same CPU or thread; 0: none */
};

struct flow_writer {
    const struct timeline *timeline;
    const struct piece *piece;
    /* The caller supplies these two for each spell of decoding. */
    struct code_cache *code;
    struct flow_block *block;

    struct code_scope scope;
    int32_t traced_tid; /* -1 unless the trace names the thread */
    uint64_t time;
    uint64_t order;
    bool context_written;
    uint64_t written_moment;
    bool read_transient;
    bool overflowed;
    struct flow_gap open_gap; /* REASON_NONE while the trace flows */
};

void flow_writer_start(struct flow_writer *writer, const struct timeline *timeline,
                       const struct piece *piece);

/* These two return true if bytes that the decoder has read may no longer be right. */
bool flow_set_task(struct flow_writer *writer, int32_t traced_tid, enum cpu_mode mode);
/* What follows ran between two timestamps of the trace; 0 stands for the edge of the piece. */
bool flow_set_timestamps(struct flow_writer *writer, uint64_t previous, uint64_t next);

/* Copies up to `size` bytes: a whole instruction at least, if there is one. */
size_t flow_read(struct flow_writer *writer, uint64_t address, uint8_t *bytes, size_t size);

/* Takes any step but a gap or a context. */
void flow_add(struct flow_writer *writer, struct step step);
/* `address` is 0, or that of code that could not be read. */
void flow_add_gap(struct flow_writer *writer, enum reason reason, uint64_t address);

void flow_block_free(struct flow_block *block);
