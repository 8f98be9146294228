/* Makes one list of the workers' counts. */
#pragma once

#include "query/counter.h"

/*
 * Once all have stopped, gathers their counts in the first one's `counts`, in the order of their
 * earliest samples. They stay in the memory of the counter that made them.
 */
void counters_combine(struct counter *const *counters, size_t count);
