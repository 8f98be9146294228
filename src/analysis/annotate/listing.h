/* A function's bytes, divided into instructions and data. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "analysis/annotate/code_notes.h"

/* A function, with all that is known of its code. */
struct subject {
    struct resolver *resolver;
    const struct function *function;
    struct view view;
    struct span bytes;
    const struct address_hits *hits;
    size_t hit_count;
    struct binary *binary; /* this and `notes` are NULL without an ELF file */
    const struct code_notes *notes;
    uint64_t bias;       /* an object address, less the file's */
    bool is_unrelocated; /* the bytes are those of a relocatable object */
};

struct listed {
    struct code code; /* its own bytes only */
    struct instruction instruction;
    bool is_jump_target;
};

typedef ARRAY(struct listed) listing;

/* Covers every byte of the subject. False only if there is no disassembler. */
bool list_code(struct disassembler *disassembler, const struct subject *subject, listing *list,
               struct error *error);
/* What starts at `address`, or NULL. */
struct listed *listed_at(const listing *list, uint64_t address);
