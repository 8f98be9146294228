/* The value of `report -g`. */
#pragma once

#include "cli/command.h"
#include "output/graph_text.h"

/* Changes only what `value` mentions. */
bool graph_flag_parse(const char *value, struct graph_style *style,
                      struct histogram_options *options, struct error *error);
