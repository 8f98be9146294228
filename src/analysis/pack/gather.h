/* Does all that any command could do with a recording, so that the locator has seen every file. */
#pragma once

#include "replay/replay.h"

struct gather_options {
    bool sources;
    bool no_debug;
};

/* An object whose sampled code is not at hand. */
struct missing_code {
    const struct object *object;
    const char *remedy;
};

struct gathered {
    struct tally tally;
    ARRAY(struct missing_code) missing_code; /* sorted by object */
};

/* Free the result after a failure too. */
bool gather(struct session *session, const struct replay_options *replay_options,
            struct gather_options options, struct gathered *gathered, struct error *error);
void gathered_free(struct gathered *gathered);
