/* `report --total-cycles`: the blocks of code that took the most cycles, in perf's layout. */
#pragma once

#include "output/report_columns.h"

/* False if no branch of the profile has cycles. */
bool render_total_cycles(struct text *out, const struct profile *profile,
                         const struct report_style *style);
