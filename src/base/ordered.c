#include "base/ordered.h"

enum { LARGEST_BATCH = 2048, BATCH_TEXT = 512 << 10, BATCHES_AHEAD = 4 };

struct waiting_text {
    struct text text;
    bool ready;
};

void ordered_start(struct ordered_output *output, size_t workers)
{
    size_t window = BATCHES_AHEAD * workers;
    output->waiting = memory_new(window, sizeof *output->waiting);
    output->window = window;
    array_reserve(&output->spare, window + 1);
}

size_t ordered_next_batch_size(size_t items, const struct text *text)
{
    size_t fitting = MIN(items * 2, items * BATCH_TEXT / MAX(text->size, 1));
    return MAX(MIN(fitting, LARGEST_BATCH), 1);
}

/* True if it is this batch's turn. Otherwise its text is left for the worker whose turn it is. */
static bool claim_turn(struct ordered_output *output, uint64_t number, struct text *text)
{
    LOCKED(&output->lock);
    while (!output->stopped && number >= output->next + output->window)
        lock_wait(&output->lock, &output->advanced);
    if (output->stopped || number == output->next)
        return !output->stopped;
    output->waiting[number % output->window] = (struct waiting_text){*text, true};
    *text = output->spare.count ? output->spare.items[--output->spare.count] : (struct text){0};
    return false;
}

/* Ends a turn. True if the next batch was waiting: `text` is then its text. */
static bool pass_turn(struct ordered_output *output, struct text *text)
{
    LOCKED(&output->lock);
    struct waiting_text *next = &output->waiting[++output->next % output->window];
    pthread_cond_broadcast(&output->advanced);
    if (!next->ready || output->stopped)
        return false;
    array_push(&output->spare, *text);
    *text = next->text;
    *next = (struct waiting_text){0};
    return true;
}

bool ordered_deliver(struct ordered_output *output, uint64_t number, struct text *text,
                     struct error *error)
{
    for (bool turn = claim_turn(output, number, text); turn; turn = pass_turn(output, text)) {
        if (text->size && !output->write(output->context, text->data, text->size, error))
            return false;
        text->size = 0;
    }
    return true;
}

void ordered_stop(struct ordered_output *output)
{
    LOCKED(&output->lock);
    output->stopped = true;
    pthread_cond_broadcast(&output->advanced);
}

void ordered_free(struct ordered_output *output)
{
    for (size_t i = 0; i < output->window; i++)
        text_free(&output->waiting[i].text);
    array_each (text, &output->spare)
        text_free(text);
    array_free(&output->spare);
    free(output->waiting);
}
