/* One thread's cache in front of the resolver; a hit takes no lock. */
#pragma once

#include "resolve/resolver.h"

struct lookup *lookup_create(struct resolver *resolver);
void lookup_destroy(struct lookup *lookup);
struct resolver *lookup_resolver(const struct lookup *lookup);

/* A return address is named by the byte before it. Never NULL. */
const struct frame *lookup_frame(struct lookup *lookup, const struct view *view, enum cpu_mode mode,
                                 uint64_t address, bool is_return);
