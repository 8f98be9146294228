/* What the samples show of anonymous code that has no names, gathered for each process. */
#pragma once

#include "perfdata/sample.h"
#include "resolve/resolver.h"
#include "unwind/tables.h"

/* A sampled address, or the last byte of the call before a return address in a call chain. */
struct code_address {
    uint64_t address;
    bool is_call;
};

/* One frame of a sample, and the means to get to its caller. */
struct stack_cursor {
    struct view view;
    struct code_address at;
    struct code_address callee; /* zero in the first frame */
    bool is_copy;               /* the stack was copied, and `machine` unwinds it */
    struct machine machine;
    const uint64_t *callers; /* otherwise: the rest of the call chain */
    size_t caller_count;
};

struct unnamed_address {
    struct code_address at;
    struct view view; /* of the first sample that had it */
};

/* With the children that run code in the memory which they inherited from it. */
struct unnamed_process {
    int32_t pid;
    uint64_t start_time;
    ARRAY(struct unnamed_address) addresses; /* ascending, once gathered */
    ARRAY(struct stack_cursor) stacks;       /* each at a frame without a name */
    size_t chain_count;
};

typedef ARRAY(struct unnamed_process *) unnamed_process_list;

/* Zeroed memory with the first two members is ready for use. */
struct unnamed_code {
    struct resolver *resolver;
    struct unwind_tables *tables;
    unnamed_process_list processes; /* in the order first seen */
    struct table by_life;
    struct table seen;               /* addresses and stacks, by a hash */
    struct table has_anonymous_code; /* by the serial of a snapshot */
    size_t copied_size;
    struct arena arena;
};

/* The view must last as long as `code`. */
void unnamed_code_add(struct unnamed_code *code, const struct sample *sample,
                      const struct view *view);
void unnamed_code_finish(struct unnamed_code *code);
void unnamed_code_free(struct unnamed_code *code);

/* The executable anonymous memory around an address, across mappings; empty if there is none. */
struct code_bounds anonymous_code_around(const struct view *view, uint64_t address);
bool lacks_a_file(const struct unnamed_code *code, const struct view *view, uint64_t address);

enum step { STEP_TAKEN, STEP_ENDED, STEP_ASTRAY /* the rule leads to no code */ };

/* To the caller. A copied stack needs the `rule` of its frame, and ends where that is NULL. */
enum step cursor_step(struct stack_cursor *cursor, const struct arch *arch,
                      const struct rule *rule);
/* Steps over the frames of known code. False if the stack ends without an unnamed one. */
bool cursor_skip_named(struct unnamed_code *code, struct stack_cursor *cursor);
