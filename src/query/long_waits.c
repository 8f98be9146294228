#include "query/long_waits.h"

enum { MOST_WAITS = 100000 };

static int compare_waits(const void *a, const void *b)
{
    const struct long_wait *left = a;
    const struct long_wait *right = b;
    if (left->length != right->length)
        return ORDER(right->length, left->length);
    return left->start != right->start ? ORDER(left->start, right->start)
                                       : ORDER(left->sequence, right->sequence);
}

void long_waits_finish(struct long_waits *waits)
{
    array_sort(&waits->list, compare_waits);
    if (waits->list.count < MOST_WAITS)
        return;
    waits->list.count = MOST_WAITS;
    waits->least_length = waits->list.items[MOST_WAITS - 1].length;
}

void long_waits_add(struct long_waits *waits, const struct slice_key *key,
                    const struct named_sample *sample, struct waker_namer *namer)
{
    const struct wait *wait = sample->wait;
    uint64_t length = wait->end - wait->start;
    if (length < waits->least_length)
        return;
    AUTO_TEXT struct text waker = {0};
    wait_add_waker(&waker, namer, wait);
    const char *name = intern_string(&waits->wakers, text_string(&waker));
    LOCKED(&waits->lock);
    array_push(&waits->list, (struct long_wait){key, wait->start, length, wait->runnable,
                                                sample->sequence, name, wait->state});
    if (waits->list.count == (size_t)2 * MOST_WAITS)
        long_waits_finish(waits);
}

void long_waits_free(struct long_waits *waits)
{
    interner_free(&waits->wakers);
    array_free(&waits->list);
}
