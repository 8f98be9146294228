#include "unwind/go_frames.h"

#include "base/text.h"

enum { FRAME_SIZE_LIMIT = 1 << 30 };

/* The runtime makes these look as if the interrupted instruction had called them. */
static bool is_injected(const char *name)
{
    return same_string(name, "runtime.asyncPreempt") || starts_with(name, "runtime.sigpanic");
}

bool go_rule(const struct go_table *table, const struct arch_unwinding *arch, uint64_t address,
             struct rule_draft *draft)
{
    struct go_function function;
    int32_t size;
    if (!go_function_at(table, address, &function) ||
        !go_frame_size(table, &function, address, &size) || size > FRAME_SIZE_LIMIT)
        return false;
    /* Go's own walk ends at the signal handler, but the kernel's frame lies above it. */
    bool is_outermost =
        function.flags & GO_TOP_FRAME && !same_string(function.name, "runtime.sigtramp");
    /* With a link register, an injected call has a further frame that the table leaves out. */
    if (!is_outermost && ((function.flags & GO_WRITES_STACK_POINTER && address != function.start) ||
                          (arch->has_link_register && is_injected(function.name))))
        return false;
    int32_t pushed = arch->has_link_register ? 0 : table->word_size;
    *draft = (struct rule_draft){
        register_plus(arch->stack_pointer, size + pushed + arch->cfa_above_stack),
        .return_slot = slot_of(arch->return_column, arch->return_column),
        .is_signal_frame = same_string(function.name, "runtime.asyncPreempt")};
    struct recovery *return_address = &draft->registers[draft->return_slot];
    if (is_outermost)
        return_address->kind = RECOVER_NOTHING;
    else if (pushed || size)
        *return_address = saved_at(-(pushed ? pushed : size) - arch->cfa_above_stack);
    return true;
}
