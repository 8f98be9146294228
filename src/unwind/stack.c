/* Joins the recorded chain with the user part from unwinding or LBR; mends the leaf's caller. */
#include "unwind/stack.h"

#include "resolve/frame_store.h"
#include "unwind/walk.h"

enum { KERNEL_DEFAULT_MAX_STACK = 127 };
/* Further out, a program has few addresses, which are in the cache anyway. */
enum { PREFETCHED_USER_LEVELS = 3 };

/* One stack being built. */
struct build {
    struct stack_builder *builder;
    const struct sample *sample;
    const struct view *view;
    size_t limit;
    stack_list *stack;
    size_t first_user_entry; /* SIZE_MAX if the chain has no user part */
};

struct stack_builder *stack_builder_create(struct unwind_tables *tables, struct lookup *lookup)
{
    struct stack_builder *builder = NEW_APART(struct stack_builder);
    builder->lookup = lookup;
    builder->arch = resolver_context(lookup_resolver(lookup))->arch;
    builder->infos.tables = tables;
    return builder;
}

void stack_builder_destroy(struct stack_builder *builder)
{
    if (builder)
        info_cache_free(&builder->infos);
    free(builder);
}

static bool has_stack_copy(const struct event *event)
{
    uint64_t needed = SAMPLE_REGS_USER | SAMPLE_STACK_USER;
    return (event->attr.sample_type & needed) == needed;
}

static bool has_branch_call_stack(const struct event *event)
{
    return event->attr.sample_type & SAMPLE_BRANCH_STACK &&
           event->attr.branch_sample_type & BRANCH_SAMPLE_CALL_STACK;
}

bool event_has_stacks(const struct event *event)
{
    return event->attr.sample_type & SAMPLE_CALLCHAIN || has_stack_copy(event) ||
           has_branch_call_stack(event);
}

bool recording_has_stacks(const struct recording *recording)
{
    for (size_t i = 0; i < recording_event_count(recording); i++)
        if (event_has_stacks(recording_event(recording, i)))
            return true;
    return false;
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

static inline struct stack_entry entry_at(const struct build *build, enum cpu_mode mode,
                                          uint64_t address, bool is_return)
{
    return (struct stack_entry){
        address, lookup_frame(build->builder->lookup, build->view, mode, address, is_return)};
}

void stack_prefetch(const struct stack_builder *builder, const struct sample *sample,
                    const struct view *view)
{
    enum cpu_mode mode = sample->mode;
    size_t user_levels = 0;
    for (size_t i = 0; i < sample->callchain.count && user_levels < PREFETCHED_USER_LEVELS; i++) {
        uint64_t address = word_at(sample->callchain, i);
        if (address >= CHAIN_FIRST_MARKER) {
            mode = mode_of_marker(address);
            continue;
        }
        lookup_prefetch(builder->lookup, view, mode, address);
        user_levels += mode == MODE_USER;
    }
}

/*
 * Adds the addresses from `next` up to a marker or the limit, and returns where it stopped. The
 * first was interrupted, as was that after the kernel's entry code for an interrupt. The others are
 * return addresses.
 */
ALWAYS_INLINE size_t add_context(const struct build *build, enum cpu_mode mode, size_t next)
{
    struct words chain = build->sample->callchain;
    struct lookup *lookup = build->builder->lookup;
    stack_list *stack = build->stack;
    struct stack_entry *entry = stack->items + stack->count;
    size_t end = next + MIN(chain.count - next, build->limit - stack->count);
    const struct view *view = build->view;
    struct cached_frame key = lookup_key(view, mode, 0, false);
    for (; next < end && (key.address = word_at(chain, next)) < CHAIN_FIRST_MARKER; next++) {
        const struct frame *frame = lookup_by_key(lookup, view, mode, key);
        *entry++ = (struct stack_entry){key.address, frame};
        prefetch(frame);
        key.kernel =
            (key.kernel & ~(uintptr_t)1) | (mode == MODE_USER || !frame->is_interrupt_entry);
    }
    stack->count = (size_t)(entry - stack->items);
    return next;
}

static const struct unwind_info *info_in_chain(const struct build *build, size_t index)
{
    struct stack_entry entry = build->stack->items[index];
    bool is_leaf = index == build->first_user_entry;
    if (!is_leaf)
        entry = entry_at(build, MODE_USER, entry.address - 1, false);
    return info_cache_get(&build->builder->infos, build->builder->arch, entry.frame,
                          is_leaf ? BY_INTERRUPTION : BY_RETURN, build->view->time);
}

/* Whether the kernel read the entry from a frame, and not from whatever a register pointed to. */
static bool came_from_a_frame(const struct build *build, size_t index)
{
    const struct object *object = build->stack->items[index - 1].frame->object;
    if (object->kind == OBJECT_NONE)
        return false;
    const struct arch *arch = object->arch ? object->arch : build->builder->arch;
    if (!arch->unwinding || arch->unwinding->has_link_register)
        return true;
    const struct unwind_info *planted = info_in_chain(build, index);
    const struct unwind_info *callee = info_in_chain(build, index - 1);
    if (planted->end == REASON_STACK_COMPLETE || (planted->rule && planted->rule->is_signal_frame))
        return true;
    if (callee->is_no_return_address)
        return false;
    if (!callee->rule || callee->rule->cfa.source != arch->unwinding->stack_pointer)
        return callee->rule || !callee->lacks_frame_pointer;
    /* A leaf without a frame leaves the chain to its caller, if it leaves the register alone. */
    return index == build->first_user_entry + 1 && index + 1 == build->stack->count &&
           !rule_recovery(callee->rule, arch->unwinding->frame_layouts[0].pointer);
}

/* Code without frame pointers leads the kernel into data, where function pointers look planted. */
static void unname_function_pointers(const struct build *build)
{
    const struct arch *arch = build->builder->arch;
    for (size_t i = build->first_user_entry + 1; arch && arch->unwinding && i < build->stack->count;
         i++) {
        struct stack_entry *entry = &build->stack->items[i];
        if (!entry->frame->is_return && !came_from_a_frame(build, i))
            entry->frame = lookup_stray(build->builder->lookup, build->view, entry->address);
    }
}

static enum reason add_recorded_chain(struct build *build)
{
    struct words chain = build->sample->callchain;
    stack_list *stack = build->stack;
    enum cpu_mode mode = build->sample->mode;
    array_reserve(stack, chain.count);
    for (size_t i = 0; i < chain.count;) {
        uint64_t address = word_at(chain, i);
        if (address >= CHAIN_FIRST_MARKER) {
            mode = mode_of_marker(address);
            i += address == CHAIN_USER_DEFERRED ? 2 : 1; /* a cookie, if the user part never came */
        } else if (stack->count == build->limit) {
            return REASON_MAX_STACK;
        } else if (mode == MODE_USER) {
            build->first_user_entry = MIN(build->first_user_entry, stack->count);
            uint64_t planted_count = build->builder->lookup->planted_count;
            bool is_first_user_part = build->first_user_entry == stack->count;
            i = add_context(build, MODE_USER, i);
            if (build->builder->lookup->planted_count != planted_count && is_first_user_part)
                unname_function_pointers(build);
        } else {
            i = add_context(build, mode, i);
        }
    }
    uint16_t kernel_limit = build->sample->event->attr.max_stack;
    bool was_cut = stack->count == (kernel_limit ? kernel_limit : KERNEL_DEFAULT_MAX_STACK) &&
                   !build->sample->event->from_trace;
    return was_cut ? REASON_MAX_STACK : REASON_STACK_AS_RECORDED;
}

/* Each branch is a call that has not returned. */
static enum reason add_branch_calls(struct build *build)
{
    const struct sample *sample = build->sample;
    stack_list *stack = build->stack;
    /* With a precise event, the chain begins where the interrupt came, some way further on. */
    if (sample->mode == MODE_USER && sample->event->attr.sample_type & SAMPLE_IP && stack->count) {
        stack->items[0] = entry_at(build, MODE_USER, sample->ip, false);
        stack->count = 1;
    } else if (build->first_user_entry != SIZE_MAX)
        stack->count = build->first_user_entry + 1;
    else if (sample->mode != MODE_USER && stack->count < build->limit)
        array_push(stack, entry_at(build, MODE_USER, sample_branch(sample, 0).to, false));
    for (size_t i = 0; i < sample_branch_count(sample); i++) {
        if (stack->count == build->limit)
            return REASON_MAX_STACK;
        array_push(stack, entry_at(build, MODE_USER, sample_branch(sample, i).from, false));
    }
    return REASON_STACK_AS_RECORDED;
}

/* Of the interrupted user function; NULL if unknown. */
static const struct rule *leaf_rule(const struct build *build, const struct arch *arch)
{
    const struct frame *frame = build->stack->items[build->first_user_entry].frame;
    return info_cache_get(&build->builder->infos, arch, frame, BY_INTERRUPTION, build->view->time)
        ->rule;
}

static bool sampled_register(const struct sample *sample, const struct arch *arch, int dwarf,
                             uint64_t *value)
{
    for (unsigned index = 0; index < arch->register_count; index++)
        if (arch->registers[index].dwarf == dwarf)
            return sample_register(&sample->user_registers, index, value);
    return false;
}

bool stack_copy_met_absent_page(const struct arch *kernel, const struct sample *sample)
{
    enum { SMALLEST_PAGE = 4096 };
    const struct arch *arch = task_arch(kernel, &sample->user_registers);
    size_t size = sample->user_stack.size;
    uint64_t start;
    return arch && size && size < sample->event->attr.user_stack_size &&
           sampled_register(sample, arch, arch->unwinding->stack_pointer, &start) &&
           (start + size) % SMALLEST_PAGE == 0;
}

/* A function that has made no frame leaves its caller out of the chain of frame pointers. */
static void insert_leaf_caller(struct build *build)
{
    const struct arch *arch = task_arch(build->builder->arch, &build->sample->user_registers);
    uint64_t link;
    if (!arch || arch != build->builder->arch ||
        !sampled_register(build->sample, arch, arch->unwinding->return_column, &link))
        return;
    const struct rule *rule = leaf_rule(build, arch);
    if (!rule || rule->return_address.kind != RECOVER_SAME)
        return;
    stack_list *stack = build->stack;
    size_t place = build->first_user_entry + 1;
    struct stack_entry caller =
        entry_at(build, MODE_USER, plain_return_address(arch, build->view, link), true);
    /* clang describes a prologue only at its end, when the chain has the caller already. */
    if (caller.frame->object->kind == OBJECT_NONE ||
        (place < stack->count && stack->items[place].address == caller.address))
        return;
    array_reserve(stack, stack->count + 1);
    memmove(&stack->items[place + 1], &stack->items[place],
            (stack->count++ - place) * sizeof caller);
    stack->items[place] = caller;
}

/*
 * After the PC come the link register and the slot where the function would save it. Once the
 * function has a frame, only one of the two is its caller, and the other is left over.
 */
static void remove_stale_caller(struct build *build)
{
    const struct arch *arch = build->builder->arch;
    stack_list *stack = build->stack;
    size_t leaf = build->first_user_entry;
    const struct rule *rule = leaf_rule(build, arch);
    if (!rule || rule->is_signal_frame || leaf + 1 >= stack->count)
        return;
    bool has_frame = rule->cfa.source != arch->unwinding->stack_pointer || rule->cfa.amount;
    bool is_saved = rule->return_address.kind == RECOVER_AT_CFA;
    const struct function *function = stack->items[leaf].frame->function;
    bool links_to_itself = function && stack->items[leaf + 1].frame->function == function;
    bool has_left_link = rule->return_address.kind != RECOVER_SAME;
    size_t stale = leaf + (is_saved || !has_frame ? 1 : 2);
    if (stale < stack->count && (has_frame || (has_left_link && links_to_itself)))
        memmove(&stack->items[stale], &stack->items[stale + 1],
                (--stack->count - stale) * sizeof *stack->items);
}

static enum reason mend_recorded_chain(struct build *build, enum reason reason)
{
    const struct arch *arch = build->builder->arch;
    if (build->first_user_entry == SIZE_MAX || !arch || !arch->unwinding ||
        build->sample->event->from_trace)
        return reason;
    if (arch->unwinding->chain_habit == CHAIN_OMITS_LINK)
        insert_leaf_caller(build);
    else if (arch->unwinding->chain_habit == CHAIN_INCLUDES_LINK)
        remove_stale_caller(build);
    if (build->stack->count <= build->limit)
        return reason;
    build->stack->count = build->limit;
    return REASON_MAX_STACK;
}

/* A guest's sample carries the registers of its VMM. */
static bool should_unwind(const struct build *build)
{
    const struct sample *sample = build->sample;
    return has_stack_copy(sample->event) && sample->mode != MODE_GUEST_KERNEL &&
           sample->mode != MODE_GUEST_USER &&
           (sample->user_stack.size || build->first_user_entry == SIZE_MAX);
}

static void add_own_address(struct build *build)
{
    if (!build->stack->count && build->limit)
        array_push(build->stack, entry_at(build, build->sample->mode, build->sample->ip, false));
}

static struct stack_end collect_frames(struct stack_builder *builder, const struct sample *sample,
                                       const struct view *view, size_t limit, stack_list *stack)
{
    struct build build = {builder, sample, view, limit, stack, SIZE_MAX};
    stack->count = 0;
    enum reason reason = add_recorded_chain(&build);
    if (sample->mode != MODE_USER)
        add_own_address(&build);

    if (should_unwind(&build)) {
        size_t recorded = stack->count;
        stack->count = MIN(recorded, build.first_user_entry);
        struct stack_end end = walk_user_stack(builder, sample, view, limit, stack);
        if (end.reason)
            return end;
        stack->count = recorded;
        /* A kernel thread has no user part to miss. */
        if (build.first_user_entry == SIZE_MAX && sample->mode == MODE_USER)
            reason = REASON_NO_REGISTERS;
    }
    add_own_address(&build);
    if (has_branch_call_stack(sample->event) && sample_branch_count(sample))
        return (struct stack_end){add_branch_calls(&build)};
    return (struct stack_end){mend_recorded_chain(&build, reason)};
}

struct stack_end stack_build(struct stack_builder *builder, const struct sample *sample,
                             const struct view *view, size_t limit, stack_list *stack)
{
    struct stack_end end = collect_frames(builder, sample, view, limit, stack);
    if (builder->lookup->met_folded)
        unfold_stack(stack->items, stack->count);
    return end;
}
