/* Long C++ and Rust names, made to fit without losing their end. */
#pragma once

#include "base/text.h"

/* Adds `name`, with `mark` for the template arguments that are nested more than `depth` deep. */
void add_short_name(struct text *text, const char *name, unsigned depth, const char *mark);
