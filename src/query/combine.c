#include "query/combine.h"

#include "base/sort.h"

static bool is_same_stack(const void *value, const void *wanted)
{
    const struct counted_stack *a = value, *b = wanted;
    return a->caller == b->caller && is_same_call(&a->call, &b->call);
}

static struct counted_stack *combined(struct counted_stack *stack)
{
    return stack && stack->twin ? stack->twin : stack;
}

/* What is new to `counter` need not be indexed if no other counter will follow. */
static void absorb_stacks(struct counter *counter, struct counter *other, bool is_last)
{
    array_each (item, &other->stacks) {
        prefetch(*array_ahead(&other->stacks, item, 24));
        const struct counted_stack *later = *array_ahead(&other->stacks, item, 16);
        table_prefetch(&counter->stack_table, later->call.hash);
        prefetch(later->caller);
        const struct counted_stack *soon = *array_ahead(&other->stacks, item, 8);
        prefetch(table_get(&counter->stack_table, soon->call.hash));

        struct counted_stack *stack = *item;
        stack->caller = combined(stack->caller);
        stack->first_count = NULL;
        stack->twin = table_find(&counter->stack_table, stack->call.hash, is_same_stack, stack);
        if (!stack->twin && !is_last)
            table_add(&counter->stack_table, stack->call.hash, stack);
    }
}

static void absorb_counts(struct counter *counter, struct counter *other, bool is_last)
{
    array_each (item, &other->counts) {
        prefetch(*array_ahead(&other->counts, item, 24));
        prefetch((*array_ahead(&other->counts, item, 16))->key.stack);
        prefetch(combined((*array_ahead(&other->counts, item, 8))->key.stack));

        struct count *more = *item;
        more->key.stack = combined(more->key.stack);
        struct count *count = counter_find(counter, &more->key);
        if (count) {
            weight_add(&more->weight, count->weight);
            if (more->sequence < count->sequence)
                *count = *more;
            count->weight = more->weight;
            continue;
        }
        if (!is_last)
            counter_index(counter, more);
        array_push(&counter->counts, more);
    }
}

static void sort_counts(struct counter *counter)
{
    count_list *counts = &counter->counts;
    AUTO_FREE struct keyed *order = memory_resize(NULL, counts->count, sizeof *order);
    for (size_t i = 0; i < counts->count; i++)
        order[i] =
            (struct keyed){counter->options->branches ? counts->items[i]->branch_number : 0, i};
    sort_by_key(order, counts->count);
    for (size_t i = 0; i < counts->count; i++) {
        prefetch(&counts->items[order[MIN(i + 16, counts->count - 1)].index]->sequence);
        order[i].key = counts->items[order[i].index]->sequence;
    }
    sort_by_key(order, counts->count);
    count_list sorted = {0};
    array_reserve(&sorted, counts->count);
    for (size_t i = 0; i < counts->count; i++)
        array_push(&sorted, counts->items[order[i].index]);
    array_free(counts);
    *counts = sorted;
}

void counters_combine(struct counter *const *counters, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        absorb_stacks(counters[0], counters[i], i + 1 == count);
        absorb_counts(counters[0], counters[i], i + 1 == count);
        counter_free_indexes(counters[i]);
    }
    counter_free_indexes(counters[0]);
    sort_counts(counters[0]);
}
