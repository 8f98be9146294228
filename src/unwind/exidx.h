/* The exception tables of 32-bit Arm. They hold for the body of a function, not for its edges. */
#pragma once

#include "image/elf_image.h"
#include "unwind/bounds.h"
#include "unwind/rule.h"

struct exidx_table {
    struct elf_section index;
    struct elf_section entries; /* holds .ARM.extab */
    bool big_endian;
};

/* False if the code is not covered, or is marked as not to be unwound. */
bool exidx_rule(const struct exidx_table *table, uint64_t address, struct rule_draft *draft);
/* Likewise. The last entry has no end, and gets UINT64_MAX. */
bool exidx_bounds(const struct exidx_table *table, uint64_t address, struct code_bounds *bounds);
