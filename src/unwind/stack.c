#include "unwind/stack.h"

struct unwind_tables {
    const struct arch *arch;
};

struct stack_builder {
    const struct arch *arch;
    struct lookup *lookup;
};

struct unwind_tables *unwind_tables_create(struct resolver *resolver)
{
    struct unwind_tables *tables = NEW(struct unwind_tables);
    tables->arch = resolver_context(resolver)->arch;
    return tables;
}

void unwind_tables_destroy(struct unwind_tables *tables)
{
    free(tables);
}

struct stack_builder *stack_builder_create(struct unwind_tables *tables, struct lookup *lookup)
{
    struct stack_builder *builder = NEW(struct stack_builder);
    *builder = (struct stack_builder){tables->arch, lookup};
    return builder;
}

void stack_builder_destroy(struct stack_builder *builder)
{
    free(builder);
}

bool event_has_stacks(const struct event *event)
{
    return event->attr.sample_type & SAMPLE_CALLCHAIN;
}

static enum cpu_mode mode_of_marker(uint64_t marker)
{
    switch (marker) {
    case CHAIN_KERNEL:
        return MODE_KERNEL;
    case CHAIN_USER:
    case CHAIN_USER_DEFERRED:
        return MODE_USER;
    case CHAIN_HYPERVISOR:
        return MODE_HYPERVISOR;
    case CHAIN_GUEST_KERNEL:
        return MODE_GUEST_KERNEL;
    case CHAIN_GUEST_USER:
        return MODE_GUEST_USER;
    default:
        return MODE_UNKNOWN;
    }
}

struct stack_end stack_build(struct stack_builder *builder, const struct sample *sample,
                             const struct view *view, size_t limit, stack_list *stack)
{
    bool returns = !builder->arch || !builder->arch->saves_call_address;
    enum cpu_mode mode = sample->mode;
    bool first = true;
    stack->count = 0;
    for (size_t i = 0; i < sample->callchain.count; i++) {
        uint64_t address = word_at(sample->callchain, i);
        if (address >= CHAIN_FIRST_MARKER) {
            mode = mode_of_marker(address);
            first = true;
            i += address == CHAIN_USER_DEFERRED;
            continue;
        }
        if (stack->count == limit)
            return (struct stack_end){REASON_MAX_STACK};
        array_push(stack, (struct stack_entry){address, lookup_frame(builder->lookup, view, mode,
                                                                     address, returns && !first)});
        first = false;
    }
    if (!stack->count && limit)
        array_push(stack, (struct stack_entry){sample->ip, lookup_frame(builder->lookup, view, mode,
                                                                        sample->ip, false)});
    return (struct stack_end){REASON_STACK_AS_RECORDED};
}
