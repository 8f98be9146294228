/* The manglings that libiberty lacks. Each appends to `out`, in part even if it returns false. */
#pragma once

#include "base/text.h"

bool demangle_ocaml(struct text *out, const char *name);
/* A class's signature, a method's name and its descriptor, as JVMTI agents write them. */
bool demangle_java(struct text *out, const char *name);
/* libiberty stops at an escape outside ASCII, and knows Rust only by a random-looking hash. */
bool demangle_legacy_rust(struct text *out, const char *name);
