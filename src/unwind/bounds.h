/* Where functions begin and end, for code without symbols. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct object;
struct unwind_tables;

struct code_bounds {
    uint64_t start;
    uint64_t end; /* exclusive */
};

/*
 * The function around an object address, by .eh_frame, .debug_frame, .sframe or .ARM.exidx. False
 * if no table covers it. Linkers merge neighbours whose .ARM.exidx entries are equal, so bounds
 * from there may span several functions. Any thread may call it.
 */
bool unwind_function_bounds(struct unwind_tables *tables, struct object *object, uint64_t address,
                            struct code_bounds *bounds);
