#include "unwind/walk.h"

enum { NARROWEST_ARM64_ADDRESS = 39, NULL_PAGE_SIZE = 4096 };
/* A leaf needs no frame, and on ppc64 the C library calls the vdso without one. */
enum { FLAT_STEP_LIMIT = 2 };
enum { PREFETCH_SIZE = 512 };

/* A frame of the stack being walked. */
struct position {
    struct stack_entry entry;
    const struct unwind_info *info;
    uint64_t stack_floor; /* its stack pointer, or where that is unknown a lower bound */
    bool was_interrupted; /* rather than making a call */
    bool by_frame_pointer;
    unsigned flat_steps; /* how many frames in a row have had this stack pointer before */
};

struct walk {
    struct stack_builder *builder;
    const struct view *view;
    const struct arch *arch;
    const struct arch_unwinding *unwinding;
    struct trail *trail;
    struct machine machine;
};

const struct arch *task_arch(const struct arch *kernel, const struct sample_registers *registers)
{
    if (!kernel || registers->abi == REGISTERS_NONE)
        return NULL;
    const struct arch *arch = kernel;
    if (registers->abi & REGISTERS_32_BIT && kernel->word_size == 8)
        arch = kernel->compat;
    else if (registers->abi & REGISTERS_64_BIT && kernel->word_size == 4)
        arch = arch_widened(kernel);
    return arch && arch->unwinding ? arch : NULL;
}

/* The width of addresses is not recorded, but a signature lies above every mapping. */
uint64_t plain_return_address(const struct arch *arch, const struct view *view, uint64_t address)
{
    if (!arch->unwinding->signs_return_addresses || !(address >> NARROWEST_ARM64_ADDRESS))
        return address;
    const struct region *highest = regions_before(view->user->regions, UINT64_MAX);
    uint64_t reach = (highest ? highest->end - 1 : 0) | UINT64_C(1)
                                                            << (NARROWEST_ARM64_ADDRESS - 1);
    return address & UINT64_MAX >> __builtin_clzll(reach);
}

/* Each frame's place depends on the one before, so the reads would wait for memory in turn. */
static void prefetch_stack(const struct machine *machine, const struct trail *trail)
{
    struct span stack = machine->stack;
    for (size_t offset = 0; offset < MIN(stack.size, PREFETCH_SIZE); offset += CACHE_LINE)
        prefetch(stack.data + offset);
    for (size_t i = 0; i < trail->count; i++) {
        uint64_t offset = trail->addresses[i] - machine->stack_address;
        if (offset >= PREFETCH_SIZE && offset < stack.size) {
            prefetch(stack.data + offset - 1);
            prefetch(stack.data + offset - CACHE_LINE);
        }
    }
}

static inline void extend_trail(struct trail *trail, uint64_t address)
{
    if (trail->count < TRAIL_LENGTH)
        trail->addresses[trail->count++] = address;
}

static void load_machine(struct walk *walk, const struct sample *sample)
{
    const struct sample_registers *registers = &sample->user_registers;
    struct machine *machine = &walk->machine;
    machine->known = machine->cut = 0;
    machine->word_size = walk->arch->word_size;
    machine->word_mask = machine->word_size == 4 ? UINT32_MAX : UINT64_MAX;
    machine->big_endian = registers->values.big_endian;
    machine->stack = sample->user_stack;
    size_t position = 0;
    for (uint64_t left = registers->mask; left; left &= left - 1, position++) {
        unsigned index = (unsigned)__builtin_ctzll(left);
        if (index >= walk->arch->register_count || !walk->arch->registers[index].name)
            continue;
        uint8_t slot =
            slot_of((uint64_t)walk->arch->registers[index].dwarf, walk->unwinding->return_column);
        if (slot != NO_SLOT)
            machine_set(machine, slot, word_at(registers->values, position));
    }
    machine->stack_address = 0;
    if (machine_get(machine, walk->unwinding->stack_pointer, &machine->stack_address))
        machine->stack.size = 0;
}

ALWAYS_INLINE void stand_at(struct walk *walk, uint64_t address, enum arrival arrival,
                            struct position *position)
{
    struct stack_builder *builder = walk->builder;
    const struct frame *frame =
        lookup_frame(builder->lookup, walk->view, MODE_USER, address, false);
    position->entry = (struct stack_entry){address, frame};
    position->info = info_cache_get(&builder->infos, walk->arch, frame, arrival, walk->view->time);
    position->was_interrupted = arrival == BY_INTERRUPTION;
}

/* As perf does, a caller is shown by the last byte of its call. */
ALWAYS_INLINE void arrive(struct walk *walk, uint64_t address, bool was_interrupted,
                          struct position *position)
{
    bool is_thumb = walk->arch->mode_in_low_bit && address & 1;
    address -= is_thumb;
    if (walk->unwinding->signs_return_addresses)
        address = plain_return_address(walk->arch, walk->view, address);
    if (was_interrupted)
        stand_at(walk, address, BY_INTERRUPTION, position);
    else
        stand_at(walk, address - 1, is_thumb ? BY_THUMB_RETURN : BY_RETURN, position);
}

/* For a caller that no compiler's table vouches for. */
static bool is_plausible(const struct walk *walk, const struct position *caller)
{
    const struct mapping *mapping = regions_find(walk->view->user->regions, caller->entry.address);
    return mapping && mapping->executable && !caller->info->is_no_return_address;
}

/* A table that covers the address shows that it is code, and saves looking for its mapping. */
static inline bool is_outside_code(const struct walk *walk, const struct position *caller)
{
    if (caller->entry.frame->object->kind == OBJECT_NONE)
        return true;
    if (caller->info->rule && !caller->info->is_inferred)
        return false;
    const struct mapping *mapping = regions_find(walk->view->user->regions, caller->entry.address);
    return mapping && !mapping->executable;
}

/* A frame pointer, saved beside the return address, shows where a frame of unknown size ends. */
static bool recover_stack_pointer(struct walk *walk, const struct rule *rule)
{
    const struct arch_unwinding *arch = walk->unwinding;
    for (size_t i = 0; i < arch->frame_layout_count; i++) {
        const struct frame_layout *layout = &arch->frame_layouts[i];
        const struct recovery *saved = rule_recovery(rule, layout->pointer);
        uint64_t pointer;
        if (!saved || saved->kind != RECOVER_AT_CFA ||
            rule->return_address.kind != RECOVER_AT_CFA ||
            (int64_t)rule->return_address.amount - saved->amount !=
                layout->return_address - layout->next ||
            machine_get(&walk->machine, layout->pointer, &pointer))
            continue;
        uint64_t cfa = pointer + (uint64_t)layout->next - (uint64_t)saved->amount;
        machine_set(&walk->machine, arch->stack_pointer, cfa - (uint64_t)rule->cfa.amount);
        return true;
    }
    return false;
}

static inline enum reason step_by_rule(struct walk *walk, const struct position *callee,
                                       struct position *caller)
{
    const struct rule *rule = callee->info->rule;
    const struct arch_unwinding *arch = walk->unwinding;
    struct machine *machine = &walk->machine;
    /* A call has overwritten the link register. */
    if (!callee->was_interrupted || !arch->has_link_register)
        machine->known &= ~slot_bit(slot_of(arch->return_column, arch->return_column));
    /* Where calls push, the column holds the PC, which the expressions for PLTs use. */
    if (!arch->has_link_register) {
        if (rule->return_address.kind == RECOVER_SAME)
            return REASON_BAD_FRAME;
        machine_set(machine, arch->return_column, callee->entry.address + !callee->was_interrupted);
    }

    uint64_t address;
    enum reason reason = rule_apply(rule, arch, machine, &address);
    if (reason)
        return reason == REASON_NO_REGISTERS && rule->return_address.kind == RECOVER_SAME &&
                       !callee->was_interrupted
                   ? REASON_BAD_FRAME
                   : reason;
    if (!address && !rule->is_signal_frame)
        return REASON_STACK_COMPLETE;
    caller->stack_floor = machine->values[arch->stack_pointer];
    caller->by_frame_pointer = false;
    caller->flat_steps = caller->stack_floor == callee->stack_floor ? callee->flat_steps + 1 : 0;
    /* Only a signal may have changed stacks. */
    if (!rule->is_signal_frame &&
        (caller->stack_floor < callee->stack_floor ||
         caller->flat_steps >
             (arch->has_link_register ? FLAT_STEP_LIMIT : callee->was_interrupted)))
        return REASON_BAD_FRAME;
    arrive(walk, address, rule->is_signal_frame, caller);
    if (!is_outside_code(walk, caller))
        return REASON_NONE;
    /* The kernel saved that address, so the program did go there. */
    return rule->is_signal_frame && (callee->info->is_planted || callee->was_interrupted)
               ? REASON_NONE
               : REASON_BAD_FRAME;
}

/* Leaves the registers alone unless it succeeds. */
static enum reason try_rule(struct walk *walk, const struct position *callee,
                            struct position *caller)
{
    struct machine before = walk->machine;
    const struct rule *rule = callee->info->rule;
    unsigned stack_pointer = walk->unwinding->stack_pointer;
    enum reason reason = REASON_NO_UNWIND_DATA;
    if (before.known & slot_bit(stack_pointer) || rule->cfa.source != stack_pointer ||
        rule->return_address.kind == RECOVER_NOTHING || recover_stack_pointer(walk, rule))
        reason = step_by_rule(walk, callee, caller);
    if (!reason && !is_plausible(walk, caller))
        reason = REASON_BAD_FRAME;
    if (reason)
        walk->machine = before;
    return reason;
}

/* Only a call through a bad pointer leads here, and no instruction has run since. */
static bool is_at_bad_address(const struct walk *walk, const struct position *position)
{
    if (!position->was_interrupted || position->entry.frame->function)
        return false;
    const struct mapping *mapping =
        regions_find(walk->view->user->regions, position->entry.address);
    return mapping ? !mapping->executable : position->entry.address < NULL_PAGE_SIZE;
}

static enum reason step_from_bad_address(struct walk *walk, const struct position *callee,
                                         struct position *caller)
{
    struct position called = *callee;
    called.info = info_cache_at_entry(&walk->builder->infos, walk->arch);
    enum reason reason = try_rule(walk, &called, caller);
    return reason == REASON_STACK_COMPLETE ? REASON_BAD_FRAME : reason;
}

/* Without naming the many words of a stack that point to no code. */
static bool could_be_caller(struct walk *walk, uint64_t address, struct position *caller)
{
    const struct mapping *mapping = regions_find(
        walk->view->user->regions, plain_return_address(walk->arch, walk->view, address));
    if (!mapping || !mapping->executable)
        return false;
    arrive(walk, address, false, caller);
    return is_plausible(walk, caller);
}

/* The link register of a function with a frame is saved in it, or points into the function. */
static bool link_shows_caller(struct walk *walk, const struct position *callee, uint64_t saved)
{
    uint8_t column = walk->unwinding->return_column;
    uint64_t link;
    struct position linked;
    if (!callee->was_interrupted || machine_get(&walk->machine, slot_of(column, column), &link) ||
        plain_return_address(walk->arch, walk->view, link) ==
            plain_return_address(walk->arch, walk->view, saved) ||
        !could_be_caller(walk, link, &linked))
        return false;
    const struct frame *frame = callee->entry.frame;
    if (frame->function || linked.entry.frame->object != frame->object)
        return linked.entry.frame->function != frame->function ||
               linked.entry.frame->object != frame->object;
    return frame->object->kind != OBJECT_ANONYMOUS;
}

/* The true owner of the frame pointer would have left a return address below it. */
static bool stack_shows_caller(struct walk *walk, const struct position *callee, uint64_t pointer)
{
    /* JITs keep frame pointers, except in stubs and prologues, and their frames point to code. */
    enum object_kind kind = callee->entry.frame->object->kind;
    bool is_jit = kind == OBJECT_ANONYMOUS || kind == OBJECT_JIT;
    uint64_t end = is_jit ? MIN(pointer, callee->stack_floor + callee->was_interrupted) : pointer;
    uint64_t size = walk->machine.word_size;
    uint64_t word;
    for (uint64_t at = callee->stack_floor; at < end && !machine_load(&walk->machine, at, &word);
         at += size) {
        struct position owner;
        if (!could_be_caller(walk, word, &owner))
            continue;
        /* A frame of known size must end just above the pointer, or the address is a stale one. */
        const struct rule *rule = owner.info->rule;
        if (!rule || rule->cfa.source != walk->unwinding->stack_pointer ||
            at + (uint64_t)rule->cfa.amount == pointer + size)
            return true;
    }
    return false;
}

/* A function without a frame of its own sees the frame pointer of an ancestor. */
static bool may_skip_caller(struct walk *walk, const struct position *callee, uint64_t pointer,
                            uint64_t saved_return)
{
    if (walk->unwinding->has_link_register)
        return link_shows_caller(walk, callee, saved_return);
    return !callee->info->keeps_frame_pointer && stack_shows_caller(walk, callee, pointer);
}

static enum reason try_layout(struct walk *walk, const struct frame_layout *layout,
                              const struct position *callee, struct position *caller)
{
    struct machine *machine = &walk->machine;
    uint64_t pointer;
    uint64_t next;
    uint64_t address;
    if (machine_get(machine, layout->pointer, &pointer) || pointer % machine->word_size ||
        pointer - callee->stack_floor > STACK_SIZE_GUESS)
        return REASON_NO_UNWIND_DATA;
    enum reason reason = machine_load(machine, pointer + (uint64_t)layout->next, &next);
    uint64_t frame = layout->is_back_chain ? next : pointer;
    caller->stack_floor = frame + (uint64_t)layout->caller_stack;
    if (!reason && caller->stack_floor <= callee->stack_floor)
        return REASON_NO_UNWIND_DATA;
    if (!reason)
        reason = machine_load(machine, frame + (uint64_t)layout->return_address, &address);
    if (reason)
        return reason;

    arrive(walk, address, false, caller);
    if (!is_plausible(walk, caller) || may_skip_caller(walk, callee, pointer, address))
        return REASON_NO_UNWIND_DATA;
    caller->by_frame_pointer = true;
    caller->flat_steps = 0;
    machine->known = machine->cut = 0;
    machine_set(machine, layout->pointer, next);
    if (layout->stack_is_exact)
        machine_set(machine, walk->unwinding->stack_pointer, caller->stack_floor);
    return REASON_NONE;
}

static enum reason step_with_care(struct walk *walk, const struct position *callee,
                                  struct position *caller)
{
    const struct unwind_info *info = callee->info;
    if (info->end)
        return info->end;
    if (is_at_bad_address(walk, callee))
        return step_from_bad_address(walk, callee, caller);
    enum reason reason = info->rule ? try_rule(walk, callee, caller) : REASON_NO_UNWIND_DATA;
    if (!reason || reason == REASON_STACK_COPY_SHORT || (info->rule && !info->is_inferred))
        return reason;
    /* A function without a frame pointer sees that of an ancestor, which would hide its caller. */
    if (info->lacks_frame_pointer || callee->entry.frame->object->kind == OBJECT_NONE)
        return REASON_NO_UNWIND_DATA;

    bool ran_out = false;
    for (size_t i = 0; i < walk->unwinding->frame_layout_count; i++) {
        reason = try_layout(walk, &walk->unwinding->frame_layouts[i], callee, caller);
        if (!reason)
            return REASON_NONE;
        ran_out |= reason == REASON_STACK_COPY_SHORT;
    }
    /* A longer copy is only known to help where frame pointers have led this far. */
    return ran_out && callee->by_frame_pointer ? REASON_STACK_COPY_SHORT : REASON_NO_UNWIND_DATA;
}

static inline enum reason step(struct walk *walk, const struct position *callee,
                               struct position *caller)
{
    const struct unwind_info *info = callee->info;
    if (info->rule && !info->is_inferred && !callee->by_frame_pointer)
        return step_by_rule(walk, callee, caller);
    return step_with_care(walk, callee, caller);
}

/*
 * Nearly all frames need only the stack pointer and the frame pointer. This passes those, showing
 * each, and restores the other registers only if a frame follows that may need them.
 */
static void take_plain_steps(struct walk *walk, struct position *current, size_t limit,
                             stack_list *stack)
{
    enum { STEP_LIMIT = 128 };
    struct machine *machine = &walk->machine;
    const struct arch_unwinding *arch = walk->unwinding;
    uint64_t stack_pointer, frame_pointer;
    if (current->by_frame_pointer || machine->word_size != sizeof(uint64_t) ||
        machine_get(machine, arch->stack_pointer, &stack_pointer) ||
        machine_get(machine, arch->frame_layouts[0].pointer, &frame_pointer))
        return;
    const struct rule *passed[STEP_LIMIT];
    size_t count = 0;
    limit = MIN(limit - stack->count - 1, STEP_LIMIT);
    array_reserve(stack, stack->count + limit);
    struct position callee = *current;
    for (; count < limit && callee.info->step.exists; count++) {
        const struct plain_step *step = &callee.info->step;
        uint64_t cfa =
            (step->is_from_frame_pointer ? frame_pointer : stack_pointer) + (uint64_t)step->cfa;
        uint64_t address, saved;
        struct position caller = {.stack_floor = cfa - arch->cfa_above_stack};
        if (caller.stack_floor <= callee.stack_floor ||
            machine_load(machine, cfa + (uint64_t)step->return_address, &address) ||
            machine_load(machine, cfa + (uint64_t)step->frame_pointer, &saved) || !address)
            break;
        arrive(walk, address, false, &caller);
        if (!caller.info->rule || caller.info->is_inferred)
            break;
        stack_pointer = caller.stack_floor;
        frame_pointer = step->restores_frame_pointer ? saved : frame_pointer;
        passed[count] = callee.info->rule;
        stack->items[stack->count + count] = callee.entry;
        extend_trail(walk->trail, stack_pointer);
        callee = caller;
    }
    stack->count += count;
    *current = callee;
    if (!count || callee.info->rule->return_address.kind == RECOVER_NOTHING)
        return;
    for (size_t i = 0; i < count; i++)
        rule_apply(passed[i], arch, machine, &(uint64_t){0});
}

/* Where no call precedes an address, as in a signal's trampoline, it is shown as it is. */
static inline struct stack_entry shown_entry(struct walk *walk, const struct position *position)
{
    if (!position->info->is_planted)
        return position->entry;
    uint64_t address = position->entry.address + 1;
    return (struct stack_entry){
        address, lookup_frame(walk->builder->lookup, walk->view, MODE_USER, address, false)};
}

struct stack_end walk_user_stack(struct stack_builder *builder, const struct sample *sample,
                                 const struct view *view, size_t limit, stack_list *stack)
{
    struct walk walk; /* not cleared, for the sake of speed */
    walk.builder = builder;
    walk.view = view;
    walk.arch = task_arch(builder->arch, &sample->user_registers);
    uint64_t pc;
    if (!walk.arch ||
        !sample_register(&sample->user_registers, walk.arch->unwinding->pc_index, &pc) ||
        (!pc && !sample->user_stack.size))
        return (struct stack_end){REASON_NONE};
    walk.unwinding = walk.arch->unwinding;
    load_machine(&walk, sample);
    walk.trail = &builder->trails[(uint32_t)sample->tid % TRAIL_COUNT];
    prefetch_stack(&walk.machine, walk.trail);
    walk.trail->count = 0;

    struct position current = {.stack_floor = walk.machine.stack_address};
    stand_at(&walk, pc & walk.machine.word_mask, BY_INTERRUPTION, &current);
    /* Each frame but a leaf takes room on the stack; more than that is a loop of signal frames. */
    size_t possible =
        stack->count + 1 + FLAT_STEP_LIMIT + sample->user_stack.size / walk.machine.word_size;
    const struct object *previous = NULL;
    while (stack->count < limit) {
        if (current.info->step.exists)
            take_plain_steps(&walk, &current, MIN(limit, possible + 1), stack);
        array_push(stack, shown_entry(&walk, &current));
        struct position caller;
        enum reason reason =
            stack->count > possible ? REASON_BAD_FRAME : step(&walk, &current, &caller);
        const struct object *object = current.entry.frame->object;
        /* Code without tables, just passed, is what lost the registers that this frame needs. */
        if (current.by_frame_pointer && current.info->rule && !current.info->is_inferred &&
            reason && reason != REASON_STACK_COMPLETE && reason != REASON_STACK_COPY_SHORT &&
            reason != REASON_STACK_SWITCH)
            return (struct stack_end){REASON_NO_UNWIND_DATA, previous};
        if (reason)
            return (struct stack_end){reason, reason == REASON_STACK_COMPLETE ? NULL : object};
        extend_trail(walk.trail, caller.stack_floor);
        previous = object;
        current = caller;
    }
    return (struct stack_end){REASON_MAX_STACK};
}
