/* DWARF expressions, as call frame information uses them. */
#pragma once

#include "unwind/machine.h"

/* `first` is pushed before the start, unless NULL. Returns REASON_NONE, or why the stack ends. */
enum reason expression_evaluate(struct span expression, const struct machine *machine,
                                const uint64_t *first, uint64_t *result);
