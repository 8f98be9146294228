/* C++, Rust and D names as people write them, without parameter lists. */
#pragma once

#include "base/text.h"

/* Appends the demangled name; returns false, appending nothing, if `name` is not mangled. */
bool demangle(struct text *out, const char *name);
