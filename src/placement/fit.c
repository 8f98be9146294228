#include "placement/fit.h"

#include <math.h>

/* An unwind rule that leads to a return address; and the most that one after a call counts. */
enum { FRAME_BITS = 2, CALL_BITS_LIMIT = 6, OTHER_TARGET_BITS = -3 };
/* The right code has data between its instructions, and flaws in its unwind tables, this rarely. */
enum { ADDRESSES_FOR_A_MISFIT = 128, STACKS_FOR_A_MISFIT = 16 };
/* Code repeats itself, by inlining and templates, so further addresses in one function say less. */
enum { FULL_ADDRESSES = 12 };
enum { COUNTED_LIMIT = 64, DEPTH_LIMIT = 64, EPILOGUE_LENGTH = 4 };

struct weighing {
    struct placement placement;
    double evidence;
    uint64_t counted[COUNTED_LIMIT]; /* what many stacks share speaks only once */
    size_t counted_count;
    uint64_t work;
};

static bool is_uncounted(struct weighing *weighing, uint64_t key)
{
    for (size_t i = 0; i < weighing->counted_count; i++)
        if (weighing->counted[i] == key)
            return false;
    if (weighing->counted_count == COUNTED_LIMIT)
        return false;
    weighing->counted[weighing->counted_count++] = key;
    return true;
}

static uint8_t marks_at(struct placement placement, const struct decoded_function *function,
                        uint64_t address)
{
    return function->marks[address - placement.bias - function->start];
}

/* The chance is that of any place in the same function. Negative for a misfit. */
static double weigh_address(struct placement placement, const struct decoded_function *function,
                            struct code_address at)
{
    const struct code_block *block = placement.block;
    uint64_t address = at.address - placement.bias;
    if (function) {
        double places =
            (double)function->size / block->file->arch->disassembly.instruction_alignment;
        uint8_t marks = marks_at(placement, function, at.address);
        if (at.is_call && (marks & ENDS_CALL))
            return MIN(log2(places / (double)function->call_count), CALL_BITS_LIMIT);
        if (!at.is_call && (marks & STARTS_INSTRUCTION))
            return log2(places / (double)function->instruction_count);
    } else if (address < block->text_start || address >= block->text_end) {
        return 0; /* a PLT, say */
    }
    /* A new context returns to the start of a function, and stray callers point there. */
    const struct decoded_function *next =
        at.is_call ? placement_function(placement, at.address + 1) : NULL;
    return next && next->start == address + 1 ? 0 : -1;
}

size_t first_address_from(const struct unnamed_process *process, uint64_t address)
{
    return address ? count_up_to(process->addresses.items, process->addresses.count, at.address,
                                 address - 1)
                   : 0;
}

static bool weigh_addresses(struct weighing *weighing, const struct unnamed_process *process)
{
    struct placement placement = weighing->placement;
    size_t first = first_address_from(process, placement_start(placement));
    size_t count = first_address_from(process, placement_end(placement)) - first;
    const struct decoded_function *previous = NULL;
    size_t in_function = 0;
    size_t misfits = 0;
    for (size_t i = 0; i < count; i++) {
        struct code_address at = process->addresses.items[first + i].at;
        const struct decoded_function *function = placement_function(placement, at.address);
        double weight = weigh_address(placement, function, at);
        weighing->work++;
        misfits += weight < 0;
        if (misfits > count / ADDRESSES_FOR_A_MISFIT || misfits > 2 + i / 8)
            return false;
        in_function = function == previous ? in_function + 1 : 1;
        previous = function;
        weighing->evidence += in_function > FULL_ADDRESSES ? weight / 2 : weight;
    }
    return true;
}

static bool find_target(struct placement caller, uint64_t call, struct call_target *target)
{
    const struct decoded_function *function = placement_function(caller, call);
    if (!function || !(marks_at(caller, function, call) & ENDS_DIRECT_CALL))
        return false;
    *target = candidate_call_target(caller.block->file, call - caller.bias);
    return true;
}

/* A chain of frame pointers lacks the caller of a sampled function that has made no frame. */
static bool may_lack_frame(const struct stack_cursor *cursor)
{
    return !cursor->is_copy && !cursor->callee.is_call;
}

bool placement_calls(struct placement caller, struct placement callee,
                     const struct stack_cursor *cursor)
{
    const struct decoded_function *function = placement_function(callee, cursor->callee.address);
    struct call_target target;
    if (!function || function->may_jump_out || (function->call_count && may_lack_frame(cursor)) ||
        !find_target(caller, cursor->at.address, &target))
        return false;
    return target.name
               ? same_string(target.name, function->name)
               : caller.block->file == callee.block->file && target.address == function->start;
}

/* Compares a direct call within the block with the frame below it. False for a misfit. */
static bool weigh_target(struct weighing *weighing, const struct stack_cursor *cursor)
{
    struct placement placement = weighing->placement;
    struct call_target target;
    if (!find_target(placement, cursor->at.address, &target) || target.name ||
        !placement_covers(placement, target.address + placement.bias))
        return true;
    const struct decoded_function *called =
        placement_function(placement, target.address + placement.bias);
    bool is_there =
        called && cursor->callee.address - placement.bias - called->start < called->size;
    if (!is_there && (!called || called->may_jump_out))
        return true;
    if (!is_there && !called->call_count)
        return false;
    if ((is_there || !may_lack_frame(cursor)) &&
        is_uncounted(weighing, hash_mix(is_there, cursor->at.address)))
        weighing->evidence += is_there ? CALL_TARGET_BITS : OTHER_TARGET_BITS;
    return true;
}

/* Those of call chains are among the process's addresses, and have been weighed. */
static bool weigh_caller(struct weighing *weighing, const struct stack_cursor *cursor)
{
    struct placement placement = weighing->placement;
    double weight =
        weigh_address(placement, placement_function(placement, cursor->at.address), cursor->at);
    if (weight > 0 && cursor->is_copy && is_uncounted(weighing, cursor->at.address))
        weighing->evidence += weight;
    return weight >= 0 && weigh_target(weighing, cursor);
}

/* Older versions of clang give arm64 epilogues the rules of the function's body. */
static bool may_be_in_epilogue(struct placement placement, uint64_t address)
{
    const struct candidate_file *file = placement.block->file;
    struct code_point point = {elf_image_bytes(file->image, address - placement.bias)};
    for (int i = 0; file->arch->unwinding->has_linear_clang_cfi && i < EPILOGUE_LENGTH; i++) {
        struct frame_effect effect = file->arch->unwinding->decode(point);
        if (effect.flow != GOES_ON)
            return effect.flow == RETURNS || effect.flow == JUMPS;
        point.offset += effect.size;
    }
    return false;
}

static enum step follow(struct weighing *weighing, struct stack_cursor *cursor)
{
    struct placement placement = weighing->placement;
    struct candidate_file *file = placement.block->file;
    bool is_excused =
        cursor->is_copy && !cursor->at.is_call && may_be_in_epilogue(placement, cursor->at.address);
    for (int depth = 0; depth < DEPTH_LIMIT; depth++) {
        uint64_t address = cursor->at.address;
        if (!placement_covers(placement, address))
            return STEP_TAKEN;
        weighing->work++;
        enum step step = STEP_ASTRAY;
        if (!cursor->at.is_call || weigh_caller(weighing, cursor))
            step = cursor_step(cursor, file->arch,
                               cursor->is_copy ? candidate_rule(file, address - placement.bias)
                                               : NULL);
        if (step != STEP_TAKEN)
            return is_excused ? STEP_ENDED : step;
        if (cursor->is_copy && is_uncounted(weighing, ~cursor->at.address))
            weighing->evidence += FRAME_BITS;
    }
    return STEP_ENDED;
}

enum step placement_follow(struct placement placement, struct stack_cursor *cursor,
                           double *evidence)
{
    struct weighing weighing = {placement};
    enum step step = follow(&weighing, cursor);
    *evidence = weighing.evidence;
    return step;
}

static bool weigh_stacks(struct weighing *weighing, const struct unnamed_process *process)
{
    size_t fits = 0;
    size_t misfits = 0;
    array_each (stack, &process->stacks) {
        if (!placement_covers(weighing->placement, stack->at.address))
            continue;
        struct stack_cursor cursor = *stack;
        *(follow(weighing, &cursor) == STEP_ASTRAY ? &misfits : &fits) += 1;
        if (misfits > 2 + fits / 2)
            return false;
    }
    weighing->work += process->stacks.count / 32;
    return misfits <= fits / STACKS_FOR_A_MISFIT;
}

bool placement_fits(struct placement placement, const struct unnamed_process *process,
                    double *evidence, uint64_t *work)
{
    struct weighing weighing = {placement, .work = 1};
    bool fits = weigh_addresses(&weighing, process) && weigh_stacks(&weighing, process);
    *evidence = weighing.evidence;
    *work += weighing.work;
    return fits;
}
