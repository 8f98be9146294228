/* How a live profile forgets. */
#pragma once

#include "query/profile.h"

/*
 * Adds seven eighths of the samples in the last snapshot of `earlier` to `profile`, which has the
 * same options. Only what those samples need is copied, so the rest goes when `earlier` does.
 * `events` is from profile_add_events(), and `round` differs from call to call.
 */
void profile_add_decayed(struct profile *profile, const profile_event_list *events,
                         const struct profile *earlier, uint64_t round);
