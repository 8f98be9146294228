/* Resolved addresses. They are interned, immutable, and live as long as the resolver. */
#pragma once

#include "resolve/object.h"

/* Functions that the linker folded into one. */
struct folded_code {
    struct frame_store *store;
    const struct function *described; /* the one whose lines the DWARF gives, or NULL */
    size_t count;
    const struct function *functions[];
};

/* Equal functions of one resolver have equal pointers. */
struct function {
    const char *name; /* printable, and demangled unless that is turned off */
    size_t name_size;
    const char *raw_name; /* printable */
    struct object *object;
    uint64_t start; /* an object address; of an inlined function, that of its host */
    uint64_t size;
    bool is_thumb;
    bool is_interrupt_entry;           /* the address after it in a call chain is exact */
    const struct function *inlined_in; /* the real function; NULL if this is one */
    const struct folded_code *fold;    /* the one that it is in, or NULL */
    const char *symbol_name; /* the object's own pointer, to compare without reading the name */
    uint32_t id;
};

/* Ids are dense, for side tables. They depend on thread timing: never sort or print by them. */
struct frame {
    uint32_t id;
    enum reason missing; /* why `function` is NULL */
    enum reason doubt;   /* why it is unverified */
    bool is_return;      /* it was looked up one byte back */
    bool in_kernel;
    bool is_interrupt_entry; /* as its function */
    bool is_folded;          /* it may be in any function of its function's fold */
    struct object *object;   /* never NULL */
    const struct function *function;
    uint64_t address;     /* an object address */
    uint64_t file_offset; /* perf's address within the object, shown if there is no name */
    _Atomic(const struct frame_source *) source; /* through frame_source() only */
};

struct frame_line {
    const struct frame *frame;
    const char *file; /* printable, with its folder; NULL if unknown */
    uint32_t line;
    uint32_t start_line; /* of the function; 0 if unknown */
};

/* The frames inlined at an address, innermost first, and last the real frame. */
struct frame_source {
    size_t count;
    struct frame_line lines[];
};

static inline bool frame_is_inlined(const struct frame *frame)
{
    return frame->function && frame->function->inlined_in;
}

/* The lines at a folded address are those of only one of its functions. */
static inline bool function_has_lines(const struct function *function)
{
    return !function || !function->fold || !function->fold->described ||
           function->fold->described == function;
}

/* One level of a call stack. */
struct stack_entry {
    uint64_t address; /* as it ran */
    const struct frame *frame;
};

typedef ARRAY(struct stack_entry) stack_list;

struct stack_end {
    enum reason reason;          /* REASON_NONE: the sample has no stack */
    const struct object *object; /* where it stopped, or NULL */
};
