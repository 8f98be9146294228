/* The architecture of a recording, from its own evidence and never from the host. */
#pragma once

#include "arch/arch.h"
#include "perfdata/recording.h"

/* What the headers say, or NULL. */
const struct arch *arch_in_headers(const struct recording_info *info);

/*
 * What the first records show. `named` is what the headers say, which a 32-bit personality or
 * perf's plain "x86" may understate.
 */
const struct arch *arch_in_records(const struct arch *named, const struct recording_info *info,
                                   const struct record *records, size_t count);
