/* Hands on the results of batches in their order, whichever worker finishes first. */
#pragma once

#include "base/array.h"
#include "base/lock.h"

/* A result is `result_size` bytes, which start zeroed and are used again for later batches. */
struct ordered_stage {
    /* One call at a time. It leaves the result empty; false stops the work. */
    bool (*take)(void *context, void *result, struct error *error);
    void *context;
    size_t result_size;
    size_t (*bytes_held)(const void *result); /* batches are sized to keep this small */
    void (*free_result)(void *result);
};

struct ordered {
    struct ordered_stage stage;
    /* The rest starts zeroed. */
    struct lock lock;
    pthread_cond_t advanced;
    uint64_t next;
    bool stopped;
    void **waiting; /* a ring of `window`, by batch number */
    size_t window;
    ARRAY(void *) spare;
    ARRAY(void *) all;
};

/* Each worker may be a few batches ahead of the stage before it waits. */
void ordered_start(struct ordered *ordered, size_t workers);
/* An empty result, to fill and deliver. */
void *ordered_result(struct ordered *ordered);
/* After `items` gave `bytes`: how many to take, so that their result stays in a core's cache. */
size_t ordered_next_batch_size(size_t items, size_t bytes);
/* False if the stage fails. */
bool ordered_deliver(struct ordered *ordered, uint64_t number, void *result, struct error *error);
/* After a failure: nothing more is taken, and nobody waits. */
void ordered_stop(struct ordered *ordered);
void ordered_free(struct ordered *ordered);
