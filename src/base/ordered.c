#include "base/ordered.h"

enum { LARGEST_BATCH = 512, BATCH_BYTES = 512 << 10, BATCHES_AHEAD = 4 };

void ordered_start(struct ordered *ordered, size_t workers)
{
    ordered->window = BATCHES_AHEAD * workers;
    ordered->waiting = memory_new(ordered->window, sizeof *ordered->waiting);
    array_reserve(&ordered->spare, ordered->window + workers);
    array_reserve(&ordered->all, ordered->window + workers);
}

void *ordered_result(struct ordered *ordered)
{
    LOCKED(&ordered->lock);
    if (ordered->spare.count)
        return ordered->spare.items[--ordered->spare.count];
    void *result = memory_new_apart(ordered->stage.result_size);
    array_push(&ordered->all, result);
    return result;
}

size_t ordered_next_batch_size(size_t items, size_t bytes)
{
    size_t fitting = MIN(items * 2, items * BATCH_BYTES / MAX(bytes, 1));
    return MAX(MIN(fitting, LARGEST_BATCH), 1);
}

/* The result if it is this batch's turn. Otherwise it is left for the worker whose turn it is. */
static void *claim_turn(struct ordered *ordered, uint64_t number, void *result)
{
    LOCKED(&ordered->lock);
    while (!ordered->stopped && number >= ordered->next + ordered->window)
        lock_wait(&ordered->lock, &ordered->advanced);
    if (ordered->stopped || number == ordered->next)
        return ordered->stopped ? NULL : result;
    ordered->waiting[number % ordered->window] = result;
    return NULL;
}

/* Ends a turn, and returns the next batch's result if that was waiting. */
static void *pass_turn(struct ordered *ordered, void *emptied)
{
    LOCKED(&ordered->lock);
    array_push(&ordered->spare, emptied);
    void **slot = &ordered->waiting[++ordered->next % ordered->window], *next = *slot;
    *slot = NULL;
    pthread_cond_broadcast(&ordered->advanced);
    return ordered->stopped ? NULL : next;
}

bool ordered_deliver(struct ordered *ordered, uint64_t number, void *result, struct error *error)
{
    for (result = claim_turn(ordered, number, result); result; result = pass_turn(ordered, result))
        if (!ordered->stage.take(ordered->stage.context, result, error))
            return false;
    return true;
}

void ordered_stop(struct ordered *ordered)
{
    LOCKED(&ordered->lock);
    ordered->stopped = true;
    pthread_cond_broadcast(&ordered->advanced);
}

void ordered_free(struct ordered *ordered)
{
    array_each (result, &ordered->all) {
        ordered->stage.free_result(*result);
        free(*result);
    }
    array_free(&ordered->all);
    array_free(&ordered->spare);
    free((void *)ordered->waiting);
}
