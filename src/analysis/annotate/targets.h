/* Names for the addresses that instructions branch to or refer to. */
#pragma once

#include "analysis/annotate/listing.h"

struct target {
    bool is_branch;
    bool is_operand;  /* the text ends with an address, which this replaces; else it is a remark */
    bool has_address; /* not of a symbol that another object defines */
    uint64_t address;
    const char *name; /* printable; NULL if it has none */
    uint64_t offset;
    const struct function *function; /* the one that holds it, or NULL */
};

/* One for each instruction; zeroed if it refers to nothing. Also sets each `is_jump_target`. */
struct target *find_targets(const struct subject *subject, listing *list, struct arena *arena);
/* The instruction in columns, with its target. */
void add_instruction_text(struct text *text, const struct instruction *instruction,
                          const struct target *target);

/* Printable, and demangled unless that is turned off. */
const char *shown_name(const struct resolver *resolver, const char *raw, struct arena *arena);
