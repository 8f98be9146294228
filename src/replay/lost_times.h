/*
 * When records were lost. The kernel says so only once a buffer has room again, by when other CPUs
 * have moved on. So a file that has losses is read ahead for them; a live pipe cannot be.
 */
#pragma once

#include "replay/session.h"

/* Start with `session` set, and the rest zero. */
struct lost_times {
    struct session *session;
    ARRAY(struct cpu_losses) cpus; /* by number, after one for records without a CPU */
    uint64_t records;
    bool has_any;
    bool is_complete;
};

/* For each record of the pass. */
void lost_times_observe(struct lost_times *lost, const struct record *record);
bool lost_times_search(const struct lost_times *lost, int32_t cpu, uint64_t start, uint64_t end);

/* Whether records may be missing between two times: on that CPU, or with -1, on any. */
static inline bool lost_between(const struct lost_times *lost, int32_t cpu, uint64_t start,
                                uint64_t end)
{
    return lost->has_any && lost_times_search(lost, cpu, start, end);
}

void lost_times_free(struct lost_times *lost);
