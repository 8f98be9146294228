/*
 * The profile of a stream that may never end. Each interval gets a profile of its own, which takes
 * over what is left of the one before; so nothing outlives its samples.
 */
#pragma once

#include "query/profile.h"
#include "replay/replay.h"

struct live;

struct live_options {
    uint64_t interval;  /* in nanoseconds: of the samples' clock or of ours, whichever ends first */
    bool never_carries; /* each interval starts from nothing */
    /* Optional: gets each profile, on the thread that reads. A failure ends the run. */
    bool (*on_update)(void *context, struct live *live, const struct profile *profile,
                      struct error *error);
    void *context;
};

struct live_status {
    uint64_t updates;
    uint64_t lost_samples;
    unsigned seconds_behind; /* for how long input has been waiting; 0 if that is not long */
    bool has_ended;
    bool has_failed;
};

/* Takes over `empty`, whose options all later profiles get. */
struct live *live_create(struct session *session, const struct replay_options *replaying,
                         struct profile *empty, struct live_options options);
void live_destroy(struct live *live);

/* Reads to the end on this thread. The caller frees `tally`. */
bool live_run(struct live *live, struct tally *tally, struct error *error);
/* The same on another, until live_stop(). */
bool live_start(struct live *live, struct tally *tally, struct error *error);
bool live_stop(struct live *live, struct error *error);

/* The rest is for one thread beside the one that reads. */
struct live_status live_status(struct live *live);
/* Adds what is amiss, if anything, as a sentence. */
void live_add_warning(struct text *text, struct live_status status);
/* The latest profile, which lasts until the next call. Only sites may be added to it. */
struct profile *live_take(struct live *live);
/* Forgets all samples so far. */
void live_zero(struct live *live);
