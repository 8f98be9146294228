/* One thread's cache in front of the resolver; a hit takes no lock. */
#pragma once

#include "resolve/resolver.h"

struct lookup *lookup_create(struct resolver *resolver);
void lookup_destroy(struct lookup *lookup);
struct resolver *lookup_resolver(const struct lookup *lookup);

/* A return address is named by the byte before it. Never NULL. */
const struct frame *lookup_frame(struct lookup *lookup, const struct view *view, enum cpu_mode mode,
                                 uint64_t address, bool is_return);

/* For a lookup that will come soon: first fetches its slot, and on a later call its frame. */
enum prefetch_step { PREFETCH_SLOT, PREFETCH_FRAME };
void lookup_prefetch(const struct lookup *lookup, const struct view *view, enum cpu_mode mode,
                     uint64_t address, enum prefetch_step step);
