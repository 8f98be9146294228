/*
 * A return address that no call pushed. makecontext, fibers, signals and some JITs put the start of
 * a function on the stack, and the byte before that belongs to something else.
 */
#pragma once

#include "resolve/resolver.h"

/*
 * `caller` is the user frame of `address`, named one byte back. True if the address should be named
 * as it is.
 */
bool is_planted_return(struct resolver *resolver, const struct view *view, uint64_t address,
                       const struct frame *caller);
