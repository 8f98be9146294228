/*
 * The files that a loader may have loaded. They do not go through the locator, so that a bundle
 * holds only those that are placed, and no debug file is sought for the rest.
 */
#pragma once

#include "resolve/resolver.h"
#include "unwind/cfi.h"

/* Where a relocation sends a call or a jump: to an address of its file, or else to a name. */
struct call_target {
    uint64_t address;
    const char *name;
};

struct function_symbol {
    uint64_t start;
    uint64_t end;
    const char *name;
};

/* A relocatable object is given addresses of our own, and is then read like a linked file. */
struct candidate_file {
    const char *path; /* as a hint names it */
    struct file *contents;
    struct file *linked; /* NULL unless it is relocatable */
    struct elf_image *image;
    const struct arch *arch;
    bool is_superseded; /* by a copy of the same build that has more symbols */
    bool is_placed;

    /* Read on first use; see candidate_code.h. */
    bool is_read;
    ARRAY(struct function_symbol) symbols;
    struct cfi_table cfi[2];
    struct table call_targets; /* by the address of the relocated field */
    struct table functions;    /* by their start */
    struct table rules;        /* by address */
    struct arena arena;
};

/* Code that a loader moves as a whole: all of a linked file's, or one section of an object. */
struct code_block {
    struct candidate_file *file;
    const char *section; /* NULL in a linked file */
    uint64_t start;
    uint64_t end;
    /* Its largest section. A loader may leave out the others, such as .init. */
    uint64_t text_start;
    uint64_t text_end;
    uint64_t file_offset; /* of `start` */
    uint64_t alignment;
};

/* Zeroed memory with a context is an empty set. */
struct candidates {
    const struct resolver_context *context;
    ARRAY(struct candidate_file *) files;
    ARRAY(struct code_block) blocks;
    struct arena arena;
};

/* A file must be ELF, with code for the recording. Of a folder, the others are passed over. */
bool candidates_add(struct candidates *candidates, const char *symfs, const char *path,
                    struct error *error);
/* The same for a file at hand, which it takes over even if it fails. */
bool candidates_adopt(struct candidates *candidates, const char *path, struct file *contents,
                      struct error *error);
void candidates_free(struct candidates *candidates);
