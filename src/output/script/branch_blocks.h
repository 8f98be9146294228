/* The instructions between two branches, as text. Each distinct block is decoded once. */
#pragma once

#include "output/script/printer.h"

enum block_end {
    BLOCK_ARRIVES,     /* at the address that was asked for */
    BLOCK_FALLS_SHORT, /* on the way to a sample, at a branch that is not recorded */
    BLOCK_MISFITS,     /* its instructions do not lead to that address */
    BLOCK_UNKNOWN,     /* there are no bytes */
};

struct block_key {
    const struct frame *frame; /* of `start` */
    uint64_t start;
    uint64_t end; /* the address of its last instruction */
    uint64_t fields;
    uint64_t leads_to_sample;
};

struct printed_block {
    struct block_key key;
    enum block_end end;
    struct span bytes;
    struct span label; /* of its first instruction; empty without a function */
    struct span text;  /* if it ends with a branch, that line is left open */
    const struct function *last_function;
    uint32_t instructions;
    bool skips_branch; /* it runs over a branch that must have been taken */
};

/* Zeroed memory is empty. */
struct printed_blocks {
    struct table blocks;
    struct arena arena;
    struct text text;
    struct text bytes;
};

/* Valid until the next call. */
const struct printed_block *printed_block_find(struct printed_blocks *cache,
                                               struct printer *printer, const struct view *view,
                                               const struct block_key *key);
void printed_blocks_free(struct printed_blocks *cache);
