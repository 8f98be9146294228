#include "resolve/kernel_names.h"

static const char *function_at(void *context, uint64_t *address)
{
    const struct kernel_names *names = context;
    const struct frame *frame =
        lookup_frame(names->lookup, names->view, MODE_KERNEL, *address, false);
    if (!frame->function)
        return NULL;
    *address -= frame->address - frame->function->start;
    return frame->function->name;
}

struct kernel_namer kernel_namer_of(struct kernel_names *names)
{
    return (struct kernel_namer){function_at, names};
}
