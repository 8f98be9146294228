/* Interns frames and functions for the resolver. Thread-safe. */
#pragma once

#include "resolve/resolver.h"

struct frame_store *frame_store_create(bool demangling, bool demangling_kernel);
void frame_store_destroy(struct frame_store *store);

/* As resolver_frame(), resolver_function() and frame_source(). */
const struct frame *frame_store_frame(struct frame_store *store, const struct place *place,
                                      bool is_return);
const struct function *frame_store_function(struct frame_store *store, struct object *object,
                                            const struct symbol *symbol);
const struct frame_source *frame_store_source(struct frame_store *store, const struct frame *frame);

/* Gives each folded frame of a stack of real frames the function that its caller's DWARF names. */
void unfold_stack(struct stack_entry *stack, size_t depth);
