/* `report --branch-history`: the way to a sample, as a stack. */
#pragma once

#include "query/histogram.h"

/*
 * Fills `history` with the sample's address, both ends of each branch from the newest on, and the
 * callers that those do not show. A loop is there once.
 */
void branch_history_list(stack_list *history, const struct named_sample *sample,
                         struct lookup *lookup);

/* Gives the graphs' branches their remarks, from a profile that has counted blocks. */
void branch_history_describe(struct histograms *histograms, const struct profile *profile);
