/* What a recording's header says of the machine's caches and NUMA nodes. */
#pragma once

#include "perfdata/recording.h"

/* A power of two; the architecture's usual one if it is not recorded. */
uint32_t recording_cache_line_size(const struct recording *recording);
/* These two read the header on each call, and give -1 if it does not say. */
int32_t recording_node_of_cpu(const struct recording *recording, int32_t cpu);
int32_t recording_node_of_memory(const struct recording *recording, uint64_t physical_address);
