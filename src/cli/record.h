/* `perfatlas record`: the real perf does the recording. */
#pragma once

#include "base/error.h"

/* Becomes perf, with these arguments. Returns only on failure. */
bool run_real_perf(char **argv, struct error *error);
