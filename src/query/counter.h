/* One worker's step from one recording's samples to the entries of a profile. */
#pragma once

#include "query/profile.h"

/* `events` is from profile_add_events(). */
struct counter *counter_create(struct profile *profile, const profile_event_list *events,
                               struct lookup *lookup, struct unwind_tables *unwind_tables);
/* For an event that `events` lacked. */
void counter_add_event(struct counter *counter, const struct event *event,
                       struct profile_event *counted);
void counter_add(struct counter *counter, const struct sample_group *group);
/* Makes what it has counted part of the next snapshot. */
void counter_flush(struct counter *counter);
/* Drops what was not flushed. */
void counter_destroy(struct counter *counter);
