#include "replay/unfolder.h"

/* Beyond the caller, frames only matter while each of them is folded too. */
enum { DEPTH_LIMIT = 32 };

const struct frame *unfold_sample(struct unfolder *unfolder, const struct sample *sample,
                                  const struct view *view, const struct frame *frame)
{
    /* The frame is not in the processor's cache yet, so it is asked only if it may matter. */
    if (!unfolder->lookup->met_folded || !frame->is_folded || !event_has_stacks(sample->event))
        return frame;
    if (!unfolder->builder)
        unfolder->builder = stack_builder_create(unfolder->tables, unfolder->lookup);
    stack_build(unfolder->builder, sample, view, DEPTH_LIMIT, &unfolder->stack);
    const struct frame *top = unfolder->stack.count ? unfolder->stack.items[0].frame : frame;
    return top->object == frame->object && top->address == frame->address && !top->is_return
               ? top
               : frame;
}

void unfolder_free(struct unfolder *unfolder)
{
    if (unfolder->builder)
        stack_builder_destroy(unfolder->builder);
    array_free(&unfolder->stack);
}
