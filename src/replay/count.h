/* The replay that counts a recording into a profile. */
#pragma once

#include "query/profile.h"
#include "replay/replay.h"

/*
 * Of `options`, what concerns stacks and views is taken from the profile's instead. `tally` may be
 * NULL. The entries appear in the next snapshot.
 */
bool count_session(struct profile *profile, struct session *session,
                   const struct replay_options *options, struct tally *tally, struct error *error);
