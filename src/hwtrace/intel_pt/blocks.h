/* x86 code as blocks: instructions in sequence, of which only the last may branch. */
#pragma once

#include "hwtrace/flow.h"

/* Those from ENDS_CONDITIONAL on need the trace to go on. */
enum block_ending {
    ENDS_PLAINLY, /* it was long enough */
    ENDS_JUMP,
    ENDS_CALL,
    ENDS_CONDITIONAL,
    ENDS_RETURN,
    ENDS_INDIRECT_CALL,
    ENDS_INDIRECT,   /* jumps, and all far transfers */
    ENDS_UNREADABLE, /* these two have no instructions */
    ENDS_UNDECODABLE,
};

struct block {
    uint64_t key;     /* of the scope and the instruction set; never 0 */
    struct step step; /* a run; its target is that of a direct branch, or else the next address */
    enum block_ending ending;
};

/* When a block of code that comes and goes is valid. */
struct block_life {
    uint64_t from, until; /* times; both 0 if only in its instant */
    uint64_t instant;
    uint64_t moment;
};

enum { BLOCK_CACHE_SIZE = 1 << 15 };

struct block_cache {
    struct block blocks[BLOCK_CACHE_SIZE];
    struct block_life lives[BLOCK_CACHE_SIZE];
};

static inline size_t block_slot(uint64_t address, uint64_t key)
{
    return (address ^ key) % BLOCK_CACHE_SIZE;
}

uint64_t block_key(const struct flow_writer *writer, enum instruction_set set);
/*
 * The block at `address` in the writer's scope, whose context it writes. It has the scope's key
 * only if it is valid wherever the scope is. The next call may overwrite it.
 */
const struct block *block_find(struct block_cache *cache, struct flow_writer *writer,
                               enum instruction_set set, uint64_t address);
/* The part of a block before `stop`. False if no instruction starts there. */
bool block_until(struct flow_writer *writer, const struct block *block, uint64_t stop,
                 struct step *part);

size_t x86_instruction_size(enum instruction_set set, struct span code);
