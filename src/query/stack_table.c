#include "query/stack_table.h"

static inline bool has_levels(const void *value, const void *wanted)
{
    const struct stack *stack = value;
    const struct stack_levels *levels = wanted;
    size_t left = levels->count;
    for (; left && stack && stack->site == levels->items[left - 1].site; left--)
        stack = stack->caller;
    return !left && !stack;
}

static bool is_same_call(const void *value, const void *wanted)
{
    const struct stack *a = value, *b = wanted;
    return a->caller == b->caller && a->site == b->site;
}

static uint64_t hash_of(struct stack_levels levels)
{
    return levels.items[levels.count - 1].hash;
}

/* Searches from the innermost level, so that a stack seen before takes a single search. */
const struct stack *stack_table_add(struct stack_table *table, struct stack_levels levels)
{
    const struct stack *stack = NULL;
    struct stack_levels known = levels;
    for (; known.count; known.count--) {
        stack = intern_find(&table->stacks,
                            (struct intern_request){hash_of(known), has_levels, &known});
        if (stack)
            break;
    }
    for (size_t i = known.count; i < levels.count; i++) {
        struct stack call = {stack, levels.items[i].site};
        struct intern_request request = {levels.items[i].hash, is_same_call, &call};
        stack = intern_add(&table->stacks, request, &call, sizeof call);
    }
    return stack;
}

void stack_table_add_all(struct stack_table *table, const struct stack_levels *levels, size_t count,
                         const struct stack **stacks)
{
    for (size_t i = 0; i < count; i++)
        intern_prefetch(&table->stacks, levels[i].hash);
    for (size_t i = 0; i < count; i++) {
        stacks[i] = levels[i].count
                        ? intern_find(&table->stacks, (struct intern_request){levels[i].hash})
                        : NULL;
        prefetch(stacks[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (levels[i].count && !has_levels(stacks[i], &levels[i]))
            stacks[i] = stack_table_add(table, levels[i]);
}

void stack_table_free(struct stack_table *table)
{
    interner_free(&table->stacks);
}
