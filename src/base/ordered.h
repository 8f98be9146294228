/* Passes on the text of batches in their order, whichever worker finishes first. */
#pragma once

#include "base/array.h"
#include "base/lock.h"
#include "base/text.h"

struct ordered_output {
    bool (*write)(void *context, const char *bytes, size_t size, struct error *error);
    void *context;
    /* The rest starts zeroed. */
    struct lock lock;
    pthread_cond_t advanced;
    uint64_t next;
    bool stopped;
    struct waiting_text *waiting; /* a ring of `window`, by batch number */
    size_t window;
    ARRAY(struct text) spare;
};

/* Each worker may be a few batches ahead of the output before it waits. */
void ordered_start(struct ordered_output *output, size_t workers);
/* After `items` gave this text: how many to take, so that their text stays in a core's cache. */
size_t ordered_next_batch_size(size_t items, const struct text *text);
/* Takes the text of batch `number`, and leaves `text` empty. False if a write fails. */
bool ordered_deliver(struct ordered_output *output, uint64_t number, struct text *text,
                     struct error *error);
/* After a failure: nothing more is written, and nobody waits. */
void ordered_stop(struct ordered_output *output);
void ordered_free(struct ordered_output *output);
