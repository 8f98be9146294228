/* The fields of a sample. Parsing is pure, so workers do it. */
#pragma once

#include "perfdata/record.h"

struct sample_registers {
    uint64_t abi; /* REGISTERS_NONE: there are none */
    uint64_t mask;
    struct words values;
};

struct branch {
    uint64_t from;
    uint64_t to;
    bool mispredicted;
    bool predicted;
    bool in_transaction;
    bool aborted;
    bool not_taken;
    uint16_t cycles;
    uint8_t type;
    uint8_t new_type;
    uint8_t speculation;
};

/* What kind of branch a trace sample is, as in `perf script -F flags`. */
enum {
    FLOW_BRANCH = 1 << 0,
    FLOW_CALL = 1 << 1,
    FLOW_RETURN = 1 << 2,
    FLOW_CONDITIONAL = 1 << 3,
    FLOW_SYSCALL = 1 << 4,
    FLOW_ASYNC = 1 << 5,
    FLOW_INTERRUPT = 1 << 6,
    FLOW_ABORT = 1 << 7, /* of a transaction */
    FLOW_TRACE_BEGIN = 1 << 8,
    FLOW_TRACE_END = 1 << 9,
    FLOW_IN_TRANSACTION = 1 << 10,
    FLOW_VM_ENTRY = 1 << 11,
    FLOW_VM_EXIT = 1 << 12,
    FLOW_MISPREDICTED = 1 << 15,
    FLOW_NOT_TAKEN = 1 << 16,
};

/* A field that the event does not record is zero; pid, tid and cpu are then -1. */
struct sample {
    const struct event *event;
    const struct event_attr *layout; /* which fields were parsed; of no use for trace */
    const struct record *record;     /* what was parsed, while that lives; NULL for trace */
    enum cpu_mode mode;
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    uint64_t time;
    uint64_t ip;
    uint64_t addr;
    uint64_t period; /* the attr's where none is recorded */
    uint64_t id;
    struct words callchain; /* with its markers; a deferred part is already in place */
    struct span raw;
    struct words branches; /* three words each, newest first: see sample_branch() */
    struct sample_registers user_registers;
    struct sample_registers interrupt_registers;
    struct span user_stack; /* the valid part, from the stack pointer up */
    uint64_t weight;
    uint16_t instruction_latency;
    uint16_t retire_latency;
    uint64_t data_source;
    uint64_t physical_address;
    uint64_t cgroup; /* an id: see cgroup_path() */
    uint64_t data_page_size;
    uint64_t code_page_size;
    struct span aux; /* the trace that led up to it */

    /* Only in samples decoded from trace. */
    enum cpu_mode addr_mode;
    uint32_t flow;
    uint32_t call_depth;
    uint32_t stack_height; /* after a branch; unlike the depth, it counts hidden frames too */
    uint32_t executed;     /* a wrapping count of its CPU's or thread's instructions */
    uint32_t instructions; /* these two are since the event's last sample that has them */
    uint32_t cycles;
    uint8_t instruction_size;
    bool is_thumb;
};

/* False if the record is too short for its event's fields. */
bool sample_parse(const struct record *record, struct sample *sample);
/* Likewise, into a sample that is zeroed or was parsed before. It saves clearing the fields. */
bool sample_parse_over(const struct record *record, struct sample *sample);
/* Gives the record of an --off-cpu sample the thread that slept, and its mode. */
void sample_attribute_off_cpu(struct record *record);

/* The counter values of a sample with SAMPLE_READ: `count` items of `stride` words. */
struct sample_counters {
    struct words words;
    size_t count;
    size_t stride;
    size_t id_index; /* within an item, whose first word is the value */
};

/* False if there are none, or they carry no ids. */
bool sample_counters_parse(const struct record *record, struct sample_counters *counters);
/* The whole call chain of a sample whose user part is still to come; otherwise empty. */
struct words sample_unfinished_chain(const struct record *record);

static inline size_t sample_branch_count(const struct sample *sample)
{
    return sample->branches.count / 3;
}

struct branch sample_branch(const struct sample *sample, size_t index);
/* The register with perf's number `index`, if it was sampled. */
bool sample_register(const struct sample_registers *registers, unsigned index, uint64_t *value);
