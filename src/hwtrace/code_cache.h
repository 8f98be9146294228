/* The instruction bytes that a traced thread saw, cached. One thread at a time may use a cache. */
#pragma once

#include "hwtrace/timeline.h"
#include "resolve/resolver.h"

enum { CODE_LINE_SIZE = 256, CODE_LINE_COUNT = 4096 };

/* All that decides which code lies at an address. */
struct code_scope {
    struct view view; /* at the end of the window */
    struct window window;
    uint64_t horizon; /* the latest time at which to look for a mapping that the window lacks */
    int32_t tid;
    enum cpu_mode mode; /* MODE_UNKNOWN: the address decides */
    uint64_t identity;  /* equal where all lines but the transient ones are */
    uint64_t instant;   /* equal where those are too */
};

struct code_line {
    uint64_t start;
    uint64_t key; /* the scope's identity, or its instant */
    uint16_t size;
    bool transient;
    enum cpu_mode mode;
    uint64_t moment;      /* when the code was there, if not at the end of the window; else 0 */
    uint64_t replaced_at; /* when it took the place of other code, or 0 */
    uint64_t valid_from;  /* with `valid_until`: a transient line holds between these times */
    uint64_t valid_until; /* 0: only in its window */
    const struct object *object;
    const char *remedy; /* if there are no bytes; may be NULL */
    uint8_t bytes[CODE_LINE_SIZE];
};

struct code_cache {
    struct resolver *resolver;
    const struct timeline *timeline;
    void *decoded; /* what a decoder keeps of the code from piece to piece; freed with the cache */
    struct code_line lines[CODE_LINE_COUNT];
};

struct code_cache *code_cache_create(struct resolver *resolver, const struct timeline *timeline);
void code_cache_destroy(struct code_cache *cache);
/* Derives the view, identity and instant from the other members. */
void code_scope_settle(struct code_scope *scope, const struct timeline *timeline);
/* The scope of just one moment, for code that is known to be mapped then. */
struct code_scope code_scope_of_view(const struct view *view, enum cpu_mode mode);

void code_line_fill(struct code_cache *cache, const struct code_scope *scope, uint64_t address,
                    struct code_line *line);

/* The line that holds `address`, or an empty one that starts there. Valid until the next call. */
static inline const struct code_line *code_line_at(struct code_cache *cache,
                                                   const struct code_scope *scope, uint64_t address)
{
    uint64_t number = address / CODE_LINE_SIZE;
    struct code_line *line =
        &cache->lines[(number ^ number >> 12 ^ scope->identity) % CODE_LINE_COUNT];
    if (line->key != (line->transient ? scope->instant : scope->identity) ||
        address - line->start >= MAX(line->size, 1U))
        code_line_fill(cache, scope, address, line);
    return line;
}
