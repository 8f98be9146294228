/* Tells which of several folded functions a sample is in, whether or not its stack is wanted. */
#pragma once

#include "unwind/stack.h"

/* One thread's state. Start with the first two members set. */
struct unfolder {
    struct unwind_tables *tables;
    struct lookup *lookup;
    struct stack_builder *builder; /* made on first use */
    stack_list stack;
};

/* `frame` is that of the sample's own address; it is returned unless its stack knows better. */
const struct frame *unfold_sample(struct unfolder *unfolder, const struct sample *sample,
                                  const struct view *view, const struct frame *frame);
void unfolder_free(struct unfolder *unfolder);
