/* Names of C++, Rust, D, OCaml and Java as people write them. */
#pragma once

#include "base/text.h"

/*
 * Appends the demangled name; returns false, appending nothing, if `name` is not mangled. Only
 * Java's have their parameter lists.
 */
bool demangle(struct text *out, const char *name);
/* The same with the parameter list, which tells overloads apart. */
bool demangle_signature(struct text *out, const char *name);
