/* Makes sense of feature sections, and of the records that stand in for them in a pipe. */
#pragma once

#include "perfdata/container.h"

/* Takes what a record of perf's own says about the recording; ignores other records. */
void features_absorb(struct container *container, const struct record *record);
/* Copies the body of a feature. */
void features_keep(struct container *container, uint64_t feature, struct span body);
/* An id and a name. */
void features_add_event_type(struct container *container, struct reader entry);
/* Once all features are at hand: completes the info, and the names and groups of the events. */
void features_apply(struct container *container);

const struct build_id *features_build_id(const struct container *container, const char *path,
                                         int32_t pid);
