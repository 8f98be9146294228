/* The replay that counts a recording into a profile. */
#pragma once

#include "query/profile.h"
#include "replay/replay.h"

/* `options`, with what concerns stacks and views as such a profile needs it. */
struct replay_options options_for_counting(const struct replay_options *options,
                                           const struct profile_options *wanted);

/*
 * Of `options`, what concerns stacks and views is taken from the profile's instead. `tally` may be
 * NULL. The entries appear in the next snapshot.
 */
bool count_session(struct profile *profile, struct session *session,
                   const struct replay_options *options, struct tally *tally, struct error *error);
