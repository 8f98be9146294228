/* What tells functions apart when the linker has given them one address. */
#pragma once

#include "debuginfo/functions.h"

/* The name that the function's call with this return address gives its target, or NULL. */
const char *callee_at(struct unit *unit, const struct function_body *caller,
                      uint64_t return_address);
/* Adds the hash of the name of each function that was compiled to code of its own. */
void collect_definitions(struct unit *unit, struct table *hashes);
