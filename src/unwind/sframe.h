/* .sframe, versions 1 to 3, for x86-64 and arm64. Pure, so any thread may read a section. */
#pragma once

#include "image/elf_image.h"
#include "unwind/bounds.h"
#include "unwind/rule.h"

enum { SFRAME_SEGMENT_TYPE = 0x6474e554 };

/* Each is false if no entry covers the address, or if it is damaged. */
bool sframe_bounds(struct elf_section section, uint64_t address, struct code_bounds *bounds);
bool sframe_rule(struct elf_section section, const struct arch_unwinding *arch, uint64_t address,
                 struct rule_draft *draft);
