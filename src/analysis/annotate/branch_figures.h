/* What branch stacks say of an annotated function: how its branches went, and what blocks cost. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "query/branch_counts.h"

/* Sets the `branch` of its lines. `event` may be NULL, for all. */
void annotation_add_branches(struct annotation *annotation, const block_list *blocks,
                             const struct profile_event *event);

/* In words, as in "taken 12 of 20 (60.0%), mispredicted 1 (8.3%); block 4.0 cycles, 1.50 IPC". */
void branch_figures_describe(struct text *out, const struct branch_figures *figures);
