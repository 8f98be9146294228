/* The formats that the names of output files promise. */
#pragma once

#include "base/error.h"

/* Fails if `path`, which may be NULL, ends as a format that this command does not write. */
bool check_output_format(const char *command, const char *path, struct error *error);
