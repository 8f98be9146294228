/* Finds the functions in which one that has no symbol of its own was inlined. */
#pragma once

#include "analysis/annotate/hot_functions.h"
#include "replay/replay.h"

/*
 * Goes through the samples and their stacks again, and adds each function, without hits, in which
 * they lie within an inlined call of `name`: as shown, as mangled, or as a shell pattern.
 */
bool search_inlined(struct session *session, const struct replay_options *options, const char *name,
                    hot_function_list *found, struct error *error);
