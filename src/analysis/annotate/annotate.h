/* A function's instructions, with its source and its samples beside them, as data. */
#pragma once

#include "disasm/disasm.h"
#include "query/profile.h"
#include "resolve/resolver.h"

struct annotate_options {
    struct disassembler_options disassembler;
    bool no_source;
};

/* The samples at one object address (`frame->address` of a sample's own frame). */
struct address_hits {
    uint64_t address;
    struct weight weight;
};

enum annotated_kind {
    ANNOTATED_INSTRUCTION,
    ANNOTATED_BYTES,  /* data in code, or bytes that nothing decodes */
    ANNOTATED_SOURCE, /* the source line of the instructions that follow */
};

/* What branch stacks say of one instruction. A block is the straight code that ends with it. */
struct branch_figures {
    uint64_t taken;
    uint64_t judged; /* the times that the processor said whether it had predicted it */
    uint64_t mispredicted;
    /* The rest counts only where the start of the block is known. */
    uint64_t taken_in_blocks;
    uint64_t not_taken;
    uint64_t timed_blocks; /* these have cycles, and the next two are their sums */
    uint64_t cycles;
    uint64_t instructions;
};

/* Strings are printable. */
struct annotated_line {
    enum annotated_kind kind;
    const char *text; /* with named targets; of source, "" if its file was not found */
    const char *file; /* with its folder; NULL if unknown */
    uint32_t line;
    const char *inlined; /* the inlined function that the line belongs to, or NULL */

    /* The rest is zero in a source line. */
    uint64_t address; /* an object address */
    struct span bytes;
    struct weight weight;
    double percent; /* of the function's own period */
    bool is_jump_target;
    bool has_jump; /* within the function, to the line with index `jump` */
    size_t jump;
    const struct function *callee; /* of a direct call or jump to another function, or NULL */
    struct branch_figures *branch; /* NULL without any */
};

struct line_share {
    struct weight weight;
    double percent;
};

struct annotation_column {
    const char *event;
    const struct line_share *shares; /* for each line */
};

struct annotation {
    const struct function *function;
    struct code_origin origin;
    const char *backends; /* those that decoded it, such as "llvm, objdump" */
    struct weight weight;
    ARRAY(struct annotated_line) lines;
    /* From annotation_add_column(), which text and JSON need. */
    ARRAY(struct annotation_column) columns;
    const char *percent_type;
    struct arena arena;
};

/*
 * One for each recording, made on first use, and for one thread. Start with the first member set.
 * Text pokes and calls out of the kernel need a history; space_keep_kernel() will do.
 */
struct annotators {
    const struct annotate_options *options;
    struct table by_resolver;
};

void annotators_free(struct annotators *annotators);

/*
 * Of an inlined function, its host is annotated. Without a view, it is seen from any thread at the
 * end of the recording. NULL without bytes or a disassembler; the error says what to supply.
 */
struct hot_function;
struct annotation *annotate(struct annotators *annotators, const struct hot_function *hot,
                            struct error *error);
void annotation_free(struct annotation *annotation);
/* For each line, its part of the hits, without a percentage. `hot` may be NULL, for none. */
struct line_share *annotation_shares(struct annotation *annotation, const struct hot_function *hot);
