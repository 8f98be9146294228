/* The value of `report -g`. */
#pragma once

#include "output/graph_text.h"

/* Changes only what `value` mentions. */
bool graph_flag_parse(const char *value, struct graph_style *style,
                      struct histogram_options *options, struct error *error);
/* From 0 to 100, with or without a percent sign. */
bool parse_percentage(const char *text, double *percent);
