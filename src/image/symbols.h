/* A table of named address ranges, built once and then read by any thread. */
#pragma once

#include "base/array.h"

enum symbol_binding { SYMBOL_WEAK, SYMBOL_LOCAL, SYMBOL_GLOBAL };

struct symbol {
    uint64_t start;
    uint64_t size;
    const char *name; /* raw and mangled; it outlives the table */
    enum symbol_binding binding;
    bool is_thumb;
    bool is_data;
};
