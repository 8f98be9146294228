/*
 * Every call stack of a query, each once, as its innermost site and the stack of its caller. All
 * workers share the table, and a stack's address and id are valid as soon as it is added.
 */
#pragma once

#include "query/site.h"

/* A level for each real frame. Calls inlined there lie between `site` and its last `host`. */
struct stack {
    const struct stack *caller; /* NULL at the outermost frame */
    const struct site *site;
};

/* Zeroed memory is an empty table. */
struct stack_table {
    struct interner stacks;
};

/* One level of a stack that is being looked up. */
struct stack_level {
    const struct site *site;
    uint64_t hash; /* of this level and all that call it */
};

/* Levels, outermost first. */
struct stack_levels {
    struct stack_level *items;
    size_t count;
    uint64_t hash; /* of the last */
};

static inline void stack_levels_push(struct stack_levels *levels, const struct site *site)
{
    uint64_t above = levels->hash;
    levels->hash = ((above << 29 | above >> 35) + (uintptr_t)site) * 0x9e3779b97f4a7c15U;
    levels->items[levels->count++] = (struct stack_level){site, levels->hash};
}

/* There is at least one level. */
const struct stack *stack_table_add(struct stack_table *table, struct stack_levels levels);
/* The same for several, whose cache misses then overlap. One without levels gives NULL. */
void stack_table_add_all(struct stack_table *table, const struct stack_levels *levels, size_t count,
                         const struct stack **stacks);
void stack_table_free(struct stack_table *table);

/* A position in a stack, inlined calls included. */
struct stack_cursor {
    const struct stack *stack;
    const struct site *site;
};

static inline struct stack_cursor stack_innermost(const struct stack *stack)
{
    return (struct stack_cursor){stack, stack ? stack->site : NULL};
}

static inline struct stack_cursor stack_outward(struct stack_cursor at)
{
    return at.site->host ? (struct stack_cursor){at.stack, at.site->host}
                         : stack_innermost(at.stack->caller);
}

/* Declares `at`, a cursor at each site in turn, innermost first. `stack` may be NULL. */
#define stack_each(at, stack) \
    for (struct stack_cursor at = stack_innermost(stack); at.site; at = stack_outward(at))
