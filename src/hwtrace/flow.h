/*
 * The flow of control, in a form that does not depend on the trace protocol. A decoder describes
 * it to a flow writer, which works out thread, time and code, and leaves blocks of compact steps.
 */
#pragma once

#include "hwtrace/code_cache.h"
#include "hwtrace/fragments.h"
#include "perfdata/sample.h"

/* Where an architecture has several. */
enum instruction_set {
    INSTRUCTIONS_64_BIT,
    INSTRUCTIONS_32_BIT,
    INSTRUCTIONS_16_BIT,
    INSTRUCTIONS_THUMB,
};

/* A protocol reports control flow as ranges or as runs, or it reports samples. */
enum step_kind {
    /* Instructions in sequence from `value` on. A taken last one leads to the next range. */
    STEP_RANGE,
    STEP_EXCEPTION,        /* will return to `value`, if that is not 0 */
    STEP_EXCEPTION_RETURN, /* the last instruction was one */

    /* Instructions in sequence from `value` on. If the last is taken, it leads to `target`. */
    STEP_RUN,
    STEP_JUMP,    /* from `value` to `target` by no instruction; either may be 0 */
    STEP_CLOCK,   /* the trace's clock reads `value`, for periods of time */
    STEP_CYCLES,  /* `value` more have passed once another `target` + 1 instructions have run */
    STEP_ADDRESS, /* the instruction at `value` ran; nothing is known of those around it */

    STEP_BREAK,   /* tracing was off for a while, as configured */
    STEP_RESTART, /* what follows has no connection to what came before */
    STEP_GAP,     /* `value` is the index of a gap of the block */
    STEP_CONTEXT, /* `value` is the index of the context of the steps that follow */
    STEP_TIME,    /* the context's time becomes `value`, and its view's `target` */
    STEP_SAMPLE,  /* `value` is the index among the block's words of a whole sample; `target` its
                     state */
    STEP_LOG,     /* likewise of a line of text */
};

/* In a run's flow, but in no sample's: perf has no such flag. */
enum { FLOW_INDIRECT_JUMP = 1 << 13 };

struct step {
    uint64_t value;
    union {
        uint64_t target;
        struct {
            uint32_t size;  /* of a range, in bytes */
            uint32_t count; /* and in instructions */
        };
    };
    uint16_t flow; /* FLOW_ bits of the last instruction, or of the exception */
    uint8_t kind;
    uint8_t run_size;
    uint8_t run_count;
    uint8_t taken;
    uint8_t last_size : 4; /* in a run that is not taken, 0 if unknown */
    uint8_t set : 2;
    bool has_fixed_size : 1;
    bool surely_returns : 1; /* in a range, FLOW_RETURN covers indirect jumps too, as in perf */
    uint8_t mode : 3;
    uint8_t target_mode : 3;
    bool follows_syscall : 1;
};

/* The most bytes of raw data, registers, branches and the like in a decoder's own sample. */
enum { SAMPLE_EXTRA_LIMIT = 2048 };

/* The codes of perf's Intel PT decoder, which scripts that read its errors know. */
enum trace_code {
    TRACE_CODE_OF_REASON,
    TRACE_CODE_BAD_PACKET = 3,
    TRACE_CODE_NO_INSTRUCTION = 5,
    TRACE_CODE_MISMATCH = 6,
    TRACE_CODE_OVERFLOW = 7,
    TRACE_CODE_LOST_DATA = 8,
    TRACE_CODE_ENDLESS_LOOP = 10,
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
    enum trace_code code;
};

struct flow_block {
    ARRAY(struct step) steps;
    ARRAY(struct flow_context) contexts;
    ARRAY(struct flow_gap) gaps;
    ARRAY(uint64_t) words;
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
    bool holds_thread; /* set by the decoder while switch records must wait */
    bool logs;
    struct window quiet;      /* no side-band record falls within it */
    struct flow_gap open_gap; /* REASON_NONE while the trace flows */
};

void flow_writer_start(struct flow_writer *writer, const struct timeline *timeline,
                       const struct piece *piece);

/* These two return true if bytes that the decoder has read may no longer be right. */
bool flow_set_task(struct flow_writer *writer, int32_t traced_tid, enum cpu_mode mode);
/* What follows ran between two timestamps of the trace; 0 stands for the edge of the piece. */
bool flow_set_timestamps(struct flow_writer *writer, uint64_t previous, uint64_t next);

/* The same where each timestamp dates what follows it. */
bool flow_set_time(struct flow_writer *writer, uint64_t timestamp);
/* Asks again who runs, after `holds_thread` was cleared. */
void flow_review_thread(struct flow_writer *writer);
/* Makes the context that of the code in a line with this `moment`. flow_add() does so itself. */
void flow_use_moment(struct flow_writer *writer, uint64_t moment);

/* Copies up to `size` bytes: a whole instruction at least, if there is one. */
size_t flow_read(struct flow_writer *writer, uint64_t address, uint8_t *bytes, size_t size);

/* Takes the steps that are no range, and do not refer to the block's other lists. */
void flow_add(struct flow_writer *writer, struct step step);
/* The caller fills in the step that this adds, with the `mode` that it gives. */
struct step *flow_add_range(struct flow_writer *writer, uint64_t address, uint32_t count,
                            enum cpu_mode *mode);
/* `address` is 0, or that of code that could not be read. */
void flow_add_gap(struct flow_writer *writer, enum reason reason, uint64_t address);
/* The same with perf's code for it. Unlike those, two such gaps in a row stay two. */
void flow_add_error(struct flow_writer *writer, enum reason reason, uint64_t address,
                    enum trace_code code);
/* The sample gets the writer's thread and CPU, and its time unless it has one. */
void flow_add_sample(struct flow_writer *writer, const struct sample *sample);
/* The same, unless the last such sample of the CPU or thread had this `state`, which is not 0. */
void flow_add_change(struct flow_writer *writer, const struct sample *sample, uint64_t state);
/* Adds a line to the log of --itrace=d. Only if `logs` is set. */
__attribute__((format(printf, 2, 3))) void flow_log(struct flow_writer *writer, const char *format,
                                                    ...);

void flow_block_free(struct flow_block *block);
