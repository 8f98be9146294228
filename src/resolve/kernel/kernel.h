/* Objects for a kernel: its core, modules, BPF programs and trampolines. */
#pragma once

#include "resolve/resolver.h"

/* Loads nothing until it is needed; the locator has checked the files that flags name. */
struct kernels *kernels_create(struct resolver *resolver);
void kernels_destroy(struct kernels *kernels);

/*
 * Sets all of `place` but its mode. False if nothing is known to lie at the address. `place` is
 * then still good for an address that is known to be the kernel's: its object gives the reason.
 */
bool kernels_place(struct kernels *kernels, const struct view *view, uint64_t address,
                   struct place *place);

/* A program as a guest ran it, which is kept apart from the same file on the host. */
struct object *kernels_lend_to_guest(struct kernels *kernels, struct object *object,
                                     int32_t guest_pid, bool in_kernel);

/* A range of one object with one source of names and one of bytes. Strings are printable. */
struct kernel_region {
    uint64_t start;
    uint64_t end;
    struct object *object;
    const char *names;   /* where they come from; NULL if there are none */
    const char *bytes;   /* the same */
    enum reason missing; /* why there are no names */
    enum reason doubt;   /* why they are unverified */
    const char *remedy;  /* what would give it bytes; NULL if it has them */
};

typedef ARRAY(struct kernel_region) kernel_region_list;

/*
 * The kernel's code in `view`, ascending, with nothing for the gaps between objects. Also lists the
 * segments of kcore that hold no known object. The caller frees the list.
 */
kernel_region_list kernels_regions(struct kernels *kernels, const struct view *view);

/* Of `size` unpatched bytes: how many precede the first place where the kernel may change a branch.
 */
size_t kernel_size_before_patch(struct object *object, uint64_t address, size_t size);
