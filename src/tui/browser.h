/* The terminal browser of `report`. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "output/report_columns.h"

/* Whether the terminal can show it; if not, `why` says what is lacking. */
bool browser_can_run(struct error *why);
/* Returns when the user leaves, with the terminal as it was. The profile has entries. */
bool browse(const struct profile *profile, const struct histogram_options *options,
            const struct report_style *style, const struct annotate_options *annotating,
            struct error *error);
