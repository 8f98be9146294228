/* Interns frames and functions for the resolver. Thread-safe. */
#pragma once

#include "resolve/resolver.h"

struct frame_store *frame_store_create(bool demangling);
void frame_store_destroy(struct frame_store *store);

/* As their namesakes in resolver.h. */
const struct frame *frame_store_frame(struct frame_store *store, const struct place *place,
                                      bool is_return);
const struct function *frame_store_function(struct frame_store *store, struct object *object,
                                            const struct symbol *symbol);
const struct frame_source *frame_store_source(struct frame_store *store, const struct frame *frame);

bool frame_store_has_folds(const struct frame_store *store);
void frame_store_unfold(struct frame_store *store, struct stack_entry *stack, size_t depth);
