/* What a branch stack holds besides its entries, and how its entries are to be read. */
#pragma once

#include "perfdata/recording.h"
#include "perfdata/sample.h"

/* A longer run of code without a taken branch is taken for a gap in the stack, as in perf. */
enum { BLOCK_SIZE_LIMIT = 16384 - 16 };

/* Its samples have a history of branches, which is not a call stack. */
bool event_has_branches(const struct event *event);
/* No kind of branch is left out, so the code between two entries ran straight through. */
bool event_has_blocks(const struct event *event);

/* The register that holds the newest entry. False if that is not recorded. */
bool sample_branch_position(const struct sample *sample, uint64_t *position);
/* One word for each entry, with the counters of `perf record -j any,counter`; or empty. */
struct words sample_branch_counters(const struct sample *sample);

/* A number among the capabilities of the event's processor, such as "branches"; 0 if unknown. */
uint64_t recording_pmu_capability(const struct recording *recording, const struct event *event,
                                  const char *name);
