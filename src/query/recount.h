/* Counts an overflow once more, now with one frame for all the rare addresses of an object. */
#pragma once

#include "query/overflow.h"

/*
 * Empties the counters into their overflow, and deals it out again so that no two have the same
 * count. Each count's `number` is then its own among them all.
 */
bool recount_overflow(struct counter *const *counters, size_t count, struct rare_hits *rare,
                      struct error *error);
