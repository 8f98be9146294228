/* Picks the addresses of samples that may be new, and so spares most samples any other work. */
#pragma once

#include "perfdata/record.h"
#include "resolve/sample_test.h"
#include "space/view.h"

typedef void address_visitor(void *context, const struct view *view, enum cpu_mode mode,
                             const struct sampled_address *sampled);

/* `visit` may get an address again. It gets the same ones in every run. */
struct address_sieve *address_sieve_create(const struct arch *arch, address_visitor *visit,
                                           void *context);
void address_sieve_destroy(struct address_sieve *sieve);
void address_sieve_pass(struct address_sieve *sieve, const struct record *sample,
                        const struct view *view);

static inline bool is_kernel_mode(enum cpu_mode mode)
{
    return mode == MODE_KERNEL || mode == MODE_GUEST_KERNEL;
}
