/* Functions for code that has no name, such as "libfoo.so+0x1230", so that it can be annotated. */
#pragma once

#include "resolve/resolver.h"
#include "unwind/bounds.h"

/* Whether the object has code at the address, and no name for it. */
bool is_unnamed_code(struct object *object, uint64_t address);
/* For code without unwind tables: where a listing that has reached `address` should end. */
uint64_t unnamed_code_end(struct object *object, uint64_t address);
const struct function *unnamed_function(struct resolver *resolver, struct object *object,
                                        struct code_bounds bounds);
/* The function around an object address: by its symbol, its unwind bounds, or from there on. */
const struct function *function_around(struct resolver *resolver, struct unwind_tables *tables,
                                       struct object *object, uint64_t address);
