/* Unwind rules from the frame sizes in Go's own table. */
#pragma once

#include "arch/arch.h"
#include "image/go_table.h"
#include "unwind/rule.h"

bool go_rule(const struct go_table *table, const struct arch_unwinding *arch, uint64_t address,
             struct rule_draft *draft);
