#include "placement/unnamed.h"

#include "unwind/walk.h"

/* For each process. */
enum { ADDRESS_LIMIT = 1 << 15, STACK_LIMIT = 512, CHAIN_LIMIT = 256 };
/* For each stack, and for the recording. */
enum { DEPTH_LIMIT = 64, NEIGHBOUR_LIMIT = 4096, SEEN_LIMIT = 1 << 22, COPIED_LIMIT = 256 << 20 };

static bool is_anonymous_code(const struct mapping *mapping)
{
    return mapping && mapping->executable && mapping->backing->kind == BACKING_ANONYMOUS;
}

struct code_bounds anonymous_code_around(const struct view *view, uint64_t address)
{
    const struct region *root = view->user->regions;
    struct code_bounds bounds = {address, address};
    for (int i = 0; i < NEIGHBOUR_LIMIT && is_anonymous_code(regions_find(root, bounds.end)); i++)
        bounds.end = regions_from(root, bounds.end)->end;
    for (int i = 0; i < NEIGHBOUR_LIMIT && bounds.start && bounds.end > address &&
                    is_anonymous_code(regions_find(root, bounds.start - 1));
         i++)
        bounds.start = regions_from(root, bounds.start - 1)->start;
    return bounds;
}

bool lacks_a_file(const struct unnamed_code *code, const struct view *view, uint64_t address)
{
    return is_anonymous_code(regions_find(view->user->regions, address)) &&
           resolver_place(code->resolver, view, MODE_USER, address).object->kind ==
               OBJECT_ANONYMOUS;
}

enum step cursor_step(struct stack_cursor *cursor, const struct arch *arch, const struct rule *rule)
{
    uint64_t address;
    if (cursor->is_copy) {
        uint64_t *stack_pointer = &cursor->machine.values[arch->unwinding->stack_pointer];
        uint64_t before = *stack_pointer;
        if (!rule || rule->is_signal_frame ||
            rule_apply(rule, arch->unwinding, &cursor->machine, &address))
            return STEP_ENDED;
        /* Only a leaf has no frame. This also keeps a walk from going in circles. */
        if (*stack_pointer < before + cursor->at.is_call)
            return STEP_ASTRAY;
    } else if (cursor->caller_count) {
        address = *cursor->callers++;
        cursor->caller_count--;
    } else {
        return STEP_ENDED;
    }
    cursor->callee = cursor->at;
    cursor->at =
        (struct code_address){plain_return_address(arch, &cursor->view, address) - 1, true};
    const struct mapping *mapping = regions_find(cursor->view.user->regions, cursor->at.address);
    if (mapping && mapping->executable)
        return STEP_TAKEN;
    return cursor->is_copy ? STEP_ASTRAY : STEP_ENDED;
}

static const struct rule *rule_of_named(struct unnamed_code *code,
                                        const struct stack_cursor *cursor, struct arena *arena)
{
    struct place place =
        resolver_place(code->resolver, &cursor->view, MODE_USER, cursor->at.address);
    uint64_t bias;
    struct binary *binary = object_binary(place.object, &bias);
    struct rule_draft draft = {0};
    return binary && binary_cfi_rule(unwind_tables_of(code->tables, binary),
                                     resolver_context(code->resolver)->arch->unwinding,
                                     place.address - bias, &draft)
               ? rule_compact(&draft, arena)
               : NULL;
}

bool cursor_skip_named(struct unnamed_code *code, struct stack_cursor *cursor)
{
    const struct arch *arch = resolver_context(code->resolver)->arch;
    struct arena rules = {0};
    bool found = false;
    for (int depth = 0; depth < DEPTH_LIMIT; depth++) {
        found = lacks_a_file(code, &cursor->view, cursor->at.address);
        if (found ||
            cursor_step(cursor, arch, cursor->is_copy ? rule_of_named(code, cursor, &rules) : NULL))
            break;
    }
    arena_free(&rules);
    return found;
}

static uint64_t life_of(const struct process *process)
{
    return hash_mix((uint32_t)process->pid, process->start_time);
}

/* `address` is in a mapping. */
static struct unnamed_process *owner_of(struct unnamed_code *code, const struct view *view,
                                        uint64_t address)
{
    const struct mapping *mapping = regions_find(view->user->regions, address);
    const struct process *process = view->user->process;
    while (process->forked_from && mapping->time <= process->start_time)
        process = process->forked_from;
    struct unnamed_process *owner = table_get(&code->by_life, life_of(process));
    if (!owner) {
        owner = ARENA_NEW(&code->arena, struct unnamed_process);
        *owner = (struct unnamed_process){process->pid, process->start_time};
        table_add(&code->by_life, life_of(process), owner);
        array_push(&code->processes, owner);
    }
    return owner;
}

static bool is_new(struct unnamed_code *code, uint64_t hash)
{
    if (code->seen.count >= SEEN_LIMIT || table_get(&code->seen, hash))
        return false;
    table_add(&code->seen, hash, code);
    return true;
}

static void add_address(struct unnamed_code *code, const struct view *view, struct code_address at)
{
    if (!is_anonymous_code(regions_find(view->user->regions, at.address)))
        return;
    struct unnamed_process *owner = owner_of(code, view, at.address);
    uint64_t hash = hash_mix(hash_mix((uintptr_t)owner, at.is_call), at.address);
    if (owner->addresses.count < ADDRESS_LIMIT && is_new(code, hash) &&
        lacks_a_file(code, view, at.address))
        array_push(&owner->addresses, (struct unnamed_address){at, *view});
}

/* Each unnamed frame gets a cursor, since a chain goes on past frames that find no file. */
static void add_chain(struct unnamed_code *code, const struct view *view, struct words chain)
{
    uint64_t frames[DEPTH_LIMIT];
    size_t count = 0;
    bool in_user = false;
    uint64_t hash = life_of(view->user->process);
    for (size_t i = 0; i < chain.count && count < DEPTH_LIMIT; i++) {
        uint64_t address = word_at(chain, i);
        if (address >= CHAIN_FIRST_MARKER)
            in_user = address == CHAIN_USER;
        else if (in_user)
            hash = hash_mix(hash, frames[count++] = address);
    }
    if (!count || !is_new(code, hash))
        return;
    struct stack_cursor cursor = {*view, {frames[0]}, .callers = frames + 1, count - 1};
    do {
        add_address(code, view, cursor.at);
        if (!lacks_a_file(code, view, cursor.at.address))
            continue;
        struct unnamed_process *owner = owner_of(code, view, cursor.at.address);
        uint64_t link = hash_mix(hash_mix((uintptr_t)owner, cursor.at.address),
                                 cursor.caller_count ? *cursor.callers : 0);
        if (count == 1 || owner->chain_count >= CHAIN_LIMIT || !is_new(code, link))
            continue;
        owner->chain_count++;
        struct stack_cursor kept = cursor;
        kept.callers = arena_copy(&code->arena, cursor.callers, cursor.caller_count * sizeof hash);
        array_push(&owner->stacks, kept);
    } while (cursor_step(&cursor, resolver_context(code->resolver)->arch, NULL) == STEP_TAKEN);
}

static void add_copy(struct unnamed_code *code, const struct view *view,
                     const struct sample *sample, uint64_t address)
{
    const struct resolver_context *context = resolver_context(code->resolver);
    const struct arch *arch = context->arch;
    struct stack_cursor cursor = {*view, {address}, .is_copy = true};
    struct machine *machine = &cursor.machine;
    *machine = (struct machine){.stack = sample->user_stack,
                                .word_mask = UINT64_MAX,
                                .word_size = 8,
                                .big_endian = context->info->big_endian};
    for (unsigned i = 0; i < arch->register_count; i++) {
        uint64_t value;
        if (arch->registers[i].dwarf >= 0 && arch->registers[i].dwarf < SLOT_RETURN &&
            sample_register(&sample->user_registers, i, &value))
            machine_set(machine, (unsigned)arch->registers[i].dwarf, value);
    }
    /* One address has other callers mostly at another depth. */
    if (machine_get(machine, arch->unwinding->stack_pointer, &machine->stack_address) ||
        code->copied_size > COPIED_LIMIT ||
        !is_new(code, hash_mix(hash_mix(life_of(view->user->process), address),
                               machine->stack_address)) ||
        !cursor_skip_named(code, &cursor))
        return;
    struct unnamed_process *owner = owner_of(code, view, cursor.at.address);
    if (owner->stacks.count - owner->chain_count >= STACK_LIMIT)
        return;
    machine->stack.data = arena_copy(&code->arena, machine->stack.data, machine->stack.size);
    code->copied_size += machine->stack.size;
    array_push(&owner->stacks, cursor);
}

static bool has_anonymous_code(struct unnamed_code *code, const struct user_space *user)
{
    static const bool answers[] = {false, true};
    const bool *known = table_get(&code->has_anonymous_code, user->serial);
    if (known)
        return *known;
    const struct region *region = regions_from(user->regions, 0);
    while (region && !is_anonymous_code(region->mapping))
        region = regions_from(user->regions, region->end);
    table_add(&code->has_anonymous_code, user->serial, (void *)&answers[region != NULL]);
    return region;
}

void unnamed_code_add(struct unnamed_code *code, const struct sample *sample,
                      const struct view *view)
{
    const struct arch *arch = resolver_context(code->resolver)->arch;
    if (view->kernel->guest_pid || !has_anonymous_code(code, view->user))
        return;
    if (sample->mode == MODE_USER)
        add_address(code, view, (struct code_address){sample->ip});
    add_chain(code, view, sample->callchain);
    uint64_t address;
    if ((sample->user_registers.abi & REGISTERS_32_BIT) ||
        !sample_register(&sample->user_registers, arch->unwinding->pc_index, &address))
        return;
    add_address(code, view, (struct code_address){address});
    if (sample->user_stack.size)
        add_copy(code, view, sample, address);
}

static int compare_addresses(const void *left, const void *right)
{
    const struct code_address *a = &((const struct unnamed_address *)left)->at;
    const struct code_address *b = &((const struct unnamed_address *)right)->at;
    return a->address != b->address ? ORDER(a->address, b->address) : ORDER(a->is_call, b->is_call);
}

void unnamed_code_finish(struct unnamed_code *code)
{
    array_each (process, &code->processes)
        array_sort(&(*process)->addresses, compare_addresses);
}

void unnamed_code_free(struct unnamed_code *code)
{
    array_each (process, &code->processes) {
        array_free(&(*process)->addresses);
        array_free(&(*process)->stacks);
    }
    array_free(&code->processes);
    table_free(&code->by_life);
    table_free(&code->seen);
    table_free(&code->has_anonymous_code);
    arena_free(&code->arena);
}
