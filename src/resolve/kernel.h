/* Objects for a kernel: its core, modules, BPF programs and trampolines. */
#pragma once

#include "resolve/resolver.h"

/* Fails if a file that a flag names cannot be read. Loads nothing else until it is needed. */
struct kernels *kernels_create(struct resolver *resolver, struct error *error);
void kernels_destroy(struct kernels *kernels);

/* Sets all of `place` but its mode. False if nothing is known to lie at the address. */
bool kernels_place(struct kernels *kernels, const struct view *view, uint64_t address,
                   struct place *place);
