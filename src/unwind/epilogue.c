/*
 * Every way out of a function undoes its frame, so any path from an instruction to a return tells
 * where the caller's registers are. Paths are run on symbolic values, fewest calls first. One that
 * runs past a call that never returns, into the next function, arrives without a return address
 * (on x86, with one in the slot where that call's arguments began) and is dropped.
 */
#include "unwind/epilogue.h"

#include "base/array.h"
#include "base/table.h"
#include "disasm/length.h"

enum { REGISTER_COUNT = LINK_APART + 1, STORE_LIMIT = 32, REACH = 1 << 28 };

/* In terms of the registers at the starting point. */
struct value {
    enum { VALUE_UNKNOWN, VALUE_SUM, VALUE_LOADED } kind; /* base + offset, or the word there */
    uint8_t base;
    int32_t offset;
};

struct path {
    size_t offset;
    struct value registers[REGISTER_COUNT];
    struct {
        struct value address;
        struct value value;
    } stores[STORE_LIMIT];
    size_t store_count;
    struct value stack_at_call; /* of the last one */
};

struct exploration {
    const struct arch *arch;
    struct code_point code;
    struct span plt;
    size_t instruction_limit;
    uint8_t link;
    uint8_t new_stack_pointer; /* the register that the first instruction copies there, if any */
    ARRAY(struct path) untaken_branches;
    ARRAY(struct path) after_calls;
    struct table visited;
    struct rule_draft *draft;
};

static struct frame_effect decode(const struct arch *arch, struct code_point code)
{
    if (!arch->unwinding->has_link_register) {
        struct reader reader = code_reader(code, 0, false);
        struct code rest = {arch, .bytes = read_span(&reader, reader.left)};
        code = (struct code_point){{rest.bytes.data, instruction_length(&rest)}};
    }
    return arch->unwinding->decode(code);
}

static struct value value_in(const struct path *path, uint8_t number)
{
    return number == NO_REGISTER ? (struct value){VALUE_UNKNOWN} : path->registers[number];
}

static struct value plus(struct value value, int64_t amount)
{
    int64_t sum = value.offset + amount;
    if ((value.kind != VALUE_SUM && amount) || sum < -REACH || sum > REACH)
        return (struct value){VALUE_UNKNOWN};
    value.offset = (int32_t)sum;
    return value;
}

static bool same_value(struct value a, struct value b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

/* Other registers change by instructions that are not decoded. */
static bool points_into_frame(const struct exploration *search, struct value address)
{
    const struct arch_unwinding *arch = search->arch->unwinding;
    bool is_anchor =
        address.base == arch->stack_pointer || address.base == search->new_stack_pointer;
    for (size_t i = 0; i < arch->frame_layout_count; i++)
        is_anchor |= address.base == arch->frame_layouts[i].pointer;
    return address.kind == VALUE_SUM && is_anchor;
}

static size_t store_index(const struct path *path, struct value address)
{
    size_t i = 0;
    while (i < path->store_count && !same_value(path->stores[i].address, address))
        i++;
    return i;
}

static struct value load(const struct path *path, struct value address)
{
    size_t i = store_index(path, address);
    return i < path->store_count ? path->stores[i].value
                                 : (struct value){VALUE_LOADED, address.base, address.offset};
}

/* A prologue's stores come first. Later ones only count if they are of the link register. */
static void store(struct path *path, struct value address, struct value value, bool is_link)
{
    size_t i = store_index(path, address);
    if (i == STORE_LIMIT && !is_link)
        return;
    i = MIN(i, STORE_LIMIT - 1);
    path->stores[i].address = address;
    path->stores[i].value = value;
    path->store_count += i == path->store_count;
}

static void pass_call(const struct exploration *search, struct path *path)
{
    path->registers[search->link] = (struct value){VALUE_UNKNOWN};
    path->stack_at_call = path->registers[search->arch->unwinding->stack_pointer];
}

static void execute(const struct exploration *search, const struct frame_effect *effect,
                    struct path *path)
{
    const struct arch *arch = search->arch;
    struct value *registers = path->registers;
    struct value base = value_in(path, effect->transfer.base);
    struct value addend = value_in(path, effect->addition.source);
    for (unsigned i = 0; i < effect->transfer.count; i++) {
        uint8_t number = effect->transfer.registers[i];
        struct value address = plus(base, effect->transfer.offset + (int64_t)i * arch->word_size);
        bool is_tracked = points_into_frame(search, address);
        if (number == NO_REGISTER)
            continue;
        if (effect->transfer.loads)
            registers[number] = is_tracked ? load(path, address) : (struct value){VALUE_UNKNOWN};
        else if (is_tracked)
            store(path, address, registers[number], number == search->link);
    }
    if (effect->addition.happens)
        registers[effect->addition.destination] = plus(addend, effect->addition.amount);
    if (effect->flow == CALLS)
        pass_call(search, path);
}

static struct recovery recovery_of(const struct arch_unwinding *arch, struct value value,
                                   uint8_t number, struct value cfa)
{
    if (same_value(value, (struct value){VALUE_SUM, number}))
        return (struct recovery){RECOVER_SAME};
    if (value.kind == VALUE_LOADED && value.base == cfa.base)
        return saved_at(value.offset - cfa.offset);
    /* On their way back, ppc64 has the link in r0, and s390x has registers in floating ones. */
    if (arch->has_linear_clang_cfi && value.kind == VALUE_SUM && !value.offset &&
        value.base != LINK_APART)
        return register_plus(value.base, 0);
    return (struct recovery){RECOVER_NOTHING};
}

/* `target` is the register that holds the return address, unless it is to be popped. */
static bool conclude(const struct exploration *search, const struct path *path, uint8_t target)
{
    const struct arch_unwinding *arch = search->arch->unwinding;
    struct value stack = path->registers[arch->stack_pointer];
    if (!points_into_frame(search, stack) ||
        (!arch->has_link_register && same_value(stack, path->stack_at_call)))
        return false;
    struct value link = arch->has_link_register ? path->registers[target] : load(path, stack);
    struct value cfa =
        plus(stack, arch->has_link_register ? arch->cfa_above_stack : search->arch->word_size);
    struct recovery return_address = recovery_of(arch, link, search->link, cfa);
    bool is_below_stack = cfa.base == arch->stack_pointer && cfa.offset + return_address.amount < 0;
    if (cfa.kind != VALUE_SUM || return_address.kind == RECOVER_NOTHING || is_below_stack)
        return false;
    struct rule_draft *draft = search->draft;
    *draft = (struct rule_draft){register_plus(cfa.base, cfa.offset),
                                 .return_slot = slot_of(arch->return_column, arch->return_column)};
    for (unsigned number = 0; number < LINK_APART; number++)
        if (number != arch->stack_pointer)
            draft->registers[number] =
                recovery_of(arch, path->registers[number], (uint8_t)number, cfa);
    draft->registers[draft->return_slot] = return_address;
    return true;
}

static bool in_plt(const struct exploration *search, size_t offset)
{
    return (uintptr_t)search->code.bytes.data + offset - (uintptr_t)search->plt.data <
           search->plt.size;
}

static bool follow(struct exploration *search, struct path path)
{
    while (search->visited.count < search->instruction_limit &&
           !table_get(&search->visited, path.offset)) {
        if (in_plt(search, path.offset))
            return conclude(search, &path, search->link);
        table_put(&search->visited, path.offset, search);
        search->code.offset = path.offset;
        struct frame_effect effect = decode(search->arch, search->code);
        if (effect.flow == UNPREDICTABLE)
            return false;
        execute(search, &effect, &path);
        if (effect.flow == RETURNS)
            return conclude(search, &path, effect.target);
        size_t target = path.offset + (size_t)effect.distance;
        path.offset += effect.size;
        if (effect.flow == CALLS) {
            array_push(&search->after_calls, path);
            return false;
        }
        if (effect.flow == BRANCHES)
            array_push(&search->untaken_branches, path);
        if (effect.flow == BRANCHES || effect.flow == JUMPS)
            path.offset = target;
    }
    return false;
}

bool epilogue_rule(const struct epilogue_question *question, struct rule_draft *draft)
{
    const struct arch *arch = question->arch;
    struct path start = {question->code.offset};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        start.registers[number] = (struct value){VALUE_SUM, (uint8_t)number};
    struct exploration search = {arch,
                                 question->code,
                                 question->plt,
                                 question->instruction_limit,
                                 MIN(arch->unwinding->return_column, LINK_APART),
                                 .draft = draft};
    if (question->after_call)
        pass_call(&search, &start);
    struct frame_effect first = decode(arch, question->code);
    bool sets_stack =
        first.addition.happens && first.addition.destination == arch->unwinding->stack_pointer;
    search.new_stack_pointer = sets_stack ? first.addition.source : NO_REGISTER;
    bool found = follow(&search, start);
    for (size_t resumed = 0; !found;) {
        if (search.untaken_branches.count)
            found = follow(&search, search.untaken_branches.items[--search.untaken_branches.count]);
        else if (resumed < search.after_calls.count)
            found = follow(&search, search.after_calls.items[resumed++]);
        else
            break;
    }
    array_free(&search.untaken_branches);
    array_free(&search.after_calls);
    table_free(&search.visited);
    return found;
}

static bool writes(const struct frame_effect *effect, uint8_t number)
{
    return (effect->addition.happens && effect->addition.destination == number) ||
           (effect->transfer.loads &&
            memchr(effect->transfer.registers, number, effect->transfer.count));
}

bool epilogue_last_write(const struct arch *arch, struct code_point code, size_t reach,
                         uint8_t number, size_t *distance)
{
    size_t end = code.offset;
    *distance = 0;
    for (code.offset -= MIN(reach, end); code.offset < end;) {
        struct frame_effect effect = decode(arch, code);
        if (writes(&effect, number))
            *distance = end - code.offset;
        /* A conditional return looks the same, but none lies between a pop and its return. */
        if (effect.flow != GOES_ON && effect.flow != BRANCHES)
            *distance = 0;
        code.offset += effect.size;
    }
    return *distance;
}

bool epilogue_last_switch(const struct arch *arch, struct code_point code, size_t reach,
                          size_t *distance)
{
    uint8_t stack = arch->unwinding->stack_pointer;
    size_t end = code.offset;
    *distance = 0;
    for (code.offset -= MIN(reach, end); code.offset < end;) {
        struct frame_effect effect = decode(arch, code);
        bool is_added_to = effect.addition.happens && effect.addition.destination == stack &&
                           effect.addition.source == stack;
        if (writes(&effect, stack) && !is_added_to)
            *distance = end - code.offset;
        else if (effect.flow == JUMPS || effect.flow == RETURNS || effect.flow == UNPREDICTABLE)
            *distance = 0;
        code.offset += MAX(effect.size, 1);
    }
    return *distance;
}

bool epilogue_is_frameless(const struct arch *arch, struct span function, size_t instruction_limit)
{
    bool returns = false;
    for (struct code_point code = {function}; code.offset < function.size; instruction_limit--) {
        struct frame_effect effect = decode(arch, code);
        if (!instruction_limit || !effect.size || writes(&effect, arch->unwinding->stack_pointer))
            return false;
        returns |= effect.flow == RETURNS;
        code.offset += effect.size;
    }
    return returns;
}
