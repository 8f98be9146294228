/* Decodes the pieces of a plan on several threads, a bounded distance ahead of their one reader. */
#pragma once

#include "hwtrace/plan.h"

/* With `jobs` 1 there are no threads, and the reader decodes. */
struct decoding *decoding_create(const struct plan *plan, unsigned jobs);
bool decoding_start(struct decoding *decoding, struct error *error);
void decoding_destroy(struct decoding *decoding);

/*
 * Takes back `*block`, which may be NULL, and puts the piece's next block there, or NULL after its
 * last. What the blocks hold does not depend on which thread decoded them, or when.
 */
bool decoding_next(struct decoding *decoding, size_t piece, struct flow_block **block,
                   struct error *error);
