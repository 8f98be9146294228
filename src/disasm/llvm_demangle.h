/* LLVM's demangler of C++, which knows more of C++20 and C++23 than libiberty does. */
#pragma once

#include <stdbool.h>

/* The caller frees it. NULL if the name is invalid, or without LLVM 18 or later. */
char *llvm_demangle(const char *name, bool with_parameters);
