/* Makes a tracepoint's print format fit for libtraceevent. */
#pragma once

#include "perfdata/tracepoint.h"

/* Adds the format file with each sizeof worked out. False if it is not safe to evaluate. */
bool print_format_prepare(struct text *out, const struct tracepoint *tracepoint);
