/* Chooses the best source of a rule for an address. */
#include "unwind/info.h"

#include "base/text.h"
#include "unwind/cfi.h"
#include "unwind/epilogue.h"
#include "unwind/landmarks.h"

#include <dwarf.h>

enum { ENTRY_CODE_SIZE = 128, JIT_FUNCTION_LIMIT = 1 << 20 };
/* How many instructions are followed in search of a return. */
enum { EPILOGUE_LENGTH = 16, FRAMELESS_LENGTH = 200, FUNCTION_LENGTH = 2000 };
enum { SWITCH_REACH = 32, SWITCHER_LIMIT = 1 << 16 };
enum { EDGE_SIZE = 256 }; /* of a prologue or an epilogue, in bytes */

/* What is at hand about the address. Addresses are the ELF file's, if there is one. */
struct evidence {
    const struct arch *arch;
    const struct frame *frame;
    bool is_return;
    uint64_t address;
    struct elf_image *image; /* these two may be NULL */
    struct binary_tables *tables;
    /* At the instruction that would run next. Either may have no bytes. */
    struct code_point code;
    struct code_point function;
    bool starts_function;
};

static void find_code_in_file(struct evidence *evidence, uint64_t bias)
{
    struct elf_section segment = segment_around(evidence->image, evidence->address);
    evidence->code.bytes = segment.bytes;
    evidence->code.offset = (size_t)(evidence->address + evidence->is_return - segment.address);
    const struct function *function = evidence->frame->function;
    if (function) {
        struct reader reader =
            reader_at(segment.bytes, function->start - bias - segment.address, false);
        evidence->function.bytes = read_span(&reader, MIN(function->size, reader.left));
    }
}

/* Returns the buffer, for the caller to free. */
static uint8_t *read_jit_code(struct evidence *evidence, uint64_t time)
{
    struct object *object = evidence->frame->object;
    const struct function *function = evidence->frame->function;
    if (!function || !object->ops->read || !function->size || function->size > JIT_FUNCTION_LIMIT)
        return NULL;
    size_t size = (size_t)function->size;
    uint8_t *bytes = memory_resize(NULL, size, 1);
    struct code_origin origin = {0};
    if (object_read(object, function->start, time, bytes, size, &origin) == size) {
        evidence->function.bytes = (struct span){bytes, size};
        evidence->code = evidence->function;
    }
    return bytes;
}

static bool is_thumb(const struct evidence *evidence, enum arrival arrival)
{
    const struct arch_unwinding *arch = evidence->arch->unwinding;
    if (arrival != BY_INTERRUPTION || !arch->looks_like_thumb)
        return arrival == BY_THUMB_RETURN;
    const struct function *function = evidence->frame->function;
    return evidence->image && function ? function->is_thumb
                                       : arch->looks_like_thumb(evidence->code);
}

/* A return leads to the start of the code. An interruption may fall in it or its system call. */
static bool is_in_trampoline(const struct evidence *evidence,
                             const struct signal_return *trampoline)
{
    int reach = evidence->is_return || evidence->starts_function ? 0 : trampoline->code_size;
    for (int back = 0; back <= reach; back += evidence->arch->disassembly.instruction_alignment) {
        struct reader reader = code_reader(evidence->code, -back, false);
        struct span code = read_span(&reader, trampoline->code_size);
        if (code.data && memcmp(code.data, trampoline->code, code.size) == 0)
            return true;
    }
    return false;
}

/* A trampoline's CFI is absent, or does not describe the saved context, on most architectures. */
static bool signal_rule(const struct evidence *evidence, struct rule_draft *draft)
{
    const struct arch_unwinding *arch = evidence->arch->unwinding;
    for (size_t i = 0; i < arch->signal_return_count; i++) {
        const struct signal_return *context = &arch->signal_returns[i];
        if (!is_in_trampoline(evidence, context))
            continue;
        *draft = (struct rule_draft){register_plus(arch->stack_pointer, 0),
                                     .return_slot = SLOT_RETURN, .is_signal_frame = true};
        draft->registers[SLOT_RETURN] = saved_at(context->pc_offset);
        for (int n = 0; n < context->register_count; n++)
            draft->registers[context->registers ? context->registers[n] : n] =
                saved_at(context->registers_offset + n * evidence->arch->word_size);
        return true;
    }
    return false;
}

static bool jit_rule(const struct evidence *evidence, struct rule_draft *draft)
{
    struct object *object = evidence->frame->object;
    if (!object->ops->eh_frame)
        return false;
    struct cfi_table table = {object->ops->eh_frame(object), .big_endian = object->big_endian,
                              .word_size = evidence->arch->word_size};
    cfi_build_index(&table);
    bool found = cfi_rule(&table, evidence->arch->unwinding, evidence->frame->address, draft);
    cfi_free(&table);
    return found;
}

/* The state just after a call, and then `pushed` words. */
static bool entry_rule(const struct arch *arch, int pushed, struct rule_draft *draft)
{
    const struct arch_unwinding *unwinding = arch->unwinding;
    if (pushed == PUSHED_UNKNOWN)
        return false;
    int size = (pushed + !unwinding->has_link_register) * arch->word_size;
    *draft = (struct rule_draft){
        register_plus(unwinding->stack_pointer, size + unwinding->cfa_above_stack),
        .return_slot = slot_of(unwinding->return_column, unwinding->return_column)};
    if (!unwinding->has_link_register)
        draft->registers[draft->return_slot] = saved_at(-arch->word_size);
    return true;
}

static int pushed_in_plt(const struct evidence *evidence)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    const struct arch_unwinding *arch = evidence->arch->unwinding;
    for (size_t i = 0; evidence->image && i < COUNT_OF(names); i++) {
        struct elf_section section;
        if (!elf_image_section(evidence->image, names[i], &section) ||
            evidence->address - section.address >= section.bytes.size)
            continue;
        struct code_point plt = {section.bytes, (size_t)(evidence->address - section.address)};
        return arch->pushed_in_plt ? arch->pushed_in_plt(plt) : 0;
    }
    return PUSHED_UNKNOWN;
}

static int pushed_in_function(const struct evidence *evidence)
{
    const struct arch_unwinding *arch = evidence->arch->unwinding;
    return evidence->frame->function && arch->pushed_outside_frame
               ? arch->pushed_outside_frame(evidence->function)
               : PUSHED_UNKNOWN;
}

static bool rule_from_code(const struct evidence *evidence, size_t limit, struct rule_draft *draft)
{
    struct elf_section plt = {0};
    if (!evidence->arch->unwinding->decode || !evidence->code.bytes.size)
        return false;
    if (evidence->image)
        elf_image_section(evidence->image, ".plt", &plt);
    struct epilogue_question question = {evidence->arch, evidence->code, plt.bytes,
                                         evidence->is_return, limit};
    return epilogue_rule(&question, draft);
}

/* Whether code has changed the register on which the CFA rests, and the CFI has not said so. */
static bool is_stale(const struct evidence *evidence, const struct rule_draft *draft)
{
    struct code_bounds bounds;
    size_t distance;
    struct rule_draft earlier;
    return binary_function_bounds(evidence->tables, evidence->address, &bounds) &&
           epilogue_last_write(evidence->arch, evidence->code,
                               (size_t)MIN(EDGE_SIZE, evidence->address - bounds.start),
                               draft->cfa.source, &distance) &&
           binary_cfi_rule(evidence->tables, evidence->arch->unwinding,
                           evidence->address - distance, &earlier) &&
           earlier.cfa.source == draft->cfa.source && earlier.cfa.amount == draft->cfa.amount;
}

/*
 * Code that calls on another stack often leaves the CFI as it was, which then leads to whatever
 * lies there. A short look back, which may start within an instruction, spares decoding most
 * functions.
 */
static bool has_switched_stacks(const struct evidence *evidence, const struct rule_draft *draft)
{
    const struct arch *arch = evidence->arch;
    struct code_bounds bounds;
    size_t distance;
    struct rule_draft earlier;
    return evidence->is_return && arch->unwinding->decode && !arch->mode_in_low_bit &&
           draft->cfa.kind == RECOVER_REGISTER &&
           draft->cfa.source == arch->unwinding->stack_pointer &&
           draft->registers[draft->return_slot].kind != RECOVER_NOTHING &&
           epilogue_last_switch(arch, evidence->code, SWITCH_REACH, &distance) &&
           binary_function_bounds(evidence->tables, evidence->address, &bounds) &&
           evidence->address - bounds.start < SWITCHER_LIMIT &&
           epilogue_last_switch(arch, evidence->code,
                                (size_t)(evidence->address + 1 - bounds.start), &distance) &&
           binary_cfi_rule(evidence->tables, arch->unwinding, evidence->address + 1 - distance,
                           &earlier) &&
           earlier.cfa.source == draft->cfa.source && earlier.cfa.amount == draft->cfa.amount;
}

/* Where the instruction just before has made the frame, of which the CFI knows nothing yet. */
static bool add_new_frame(const struct evidence *evidence, struct rule_draft *draft)
{
    enum { INSTRUCTION_SIZE = 4 };
    const struct arch_unwinding *arch = evidence->arch->unwinding;
    if (!arch->keeps_back_chain || evidence->code.offset < INSTRUCTION_SIZE)
        return false;
    struct evidence before = *evidence;
    before.address -= INSTRUCTION_SIZE;
    before.code.offset -= INSTRUCTION_SIZE;
    struct frame_effect effect = arch->decode(before.code);
    if (!effect.addition.happens || effect.addition.destination != arch->stack_pointer ||
        effect.addition.source != arch->stack_pointer || effect.addition.amount >= 0 ||
        is_stale(&before, draft))
        return false;
    draft->cfa.amount -= (int32_t)effect.addition.amount;
    return true;
}

/*
 * clang describes a prologue only at its end, and an epilogue not at all. The code knows better.
 * False if it shows that the CFI is wrong, but not what is right.
 */
static bool correct_edges(const struct evidence *evidence, struct rule_draft *draft)
{
    const struct arch_unwinding *arch = evidence->arch->unwinding;
    uint8_t return_kind = draft->registers[draft->return_slot].kind;
    if (evidence->is_return || draft->is_signal_frame || !arch->has_link_register ||
        draft->cfa.kind != RECOVER_REGISTER ||
        (return_kind != RECOVER_SAME && return_kind != RECOVER_AT_CFA))
        return true;
    bool claims_no_frame =
        draft->cfa.source == arch->stack_pointer && draft->cfa.amount == arch->cfa_above_stack;
    size_t limit = arch->has_linear_clang_cfi ? FRAMELESS_LENGTH : EPILOGUE_LENGTH;
    /* Arm's code has data in it, and cannot be read backwards. */
    return rule_from_code(evidence, claims_no_frame ? FUNCTION_LENGTH : limit, draft) ||
           evidence->arch->mode_in_low_bit || !is_stale(evidence, draft) ||
           (claims_no_frame ? add_new_frame(evidence, draft)
                            : rule_from_code(evidence, FUNCTION_LENGTH, draft));
}

/* A leaf may have saved the frame pointer below its stack pointer, where nothing was copied. */
static void prefer_back_chain(const struct evidence *evidence, struct rule_draft *draft)
{
    static const uint8_t at_stack_pointer[] = {DW_OP_breg1, 0, DW_OP_deref};
    const struct arch_unwinding *arch = evidence->arch->unwinding;
    if (arch->keeps_back_chain && evidence->is_return && draft->cfa.kind == RECOVER_REGISTER &&
        draft->cfa.source != arch->stack_pointer)
        draft->cfa = (struct recovery){RECOVER_EXPRESSION, .amount = sizeof at_stack_pointer,
                                       .expression = at_stack_pointer};
}

static bool rule_from_exidx(const struct evidence *evidence, struct rule_draft *draft)
{
    return evidence->tables && binary_exidx_rule(evidence->tables, evidence->address, draft);
}

static bool is_known_to_set_frame_pointer(const struct evidence *evidence)
{
    const struct arch_unwinding *arch = evidence->arch->unwinding;
    return arch->sets_frame_pointer && evidence->function.bytes.size &&
           (arch->sets_frame_pointer(evidence->function) ||
            runs_in_frame_of_caller(evidence->frame->function));
}

/* On x86, JITs have callees pop their arguments, which the code of a caller does not show. */
static bool may_follow_code(const struct evidence *evidence)
{
    return evidence->arch->unwinding->has_link_register ||
           (evidence->image && !runs_in_frame_of_caller(evidence->frame->function) &&
            !(evidence->is_return && is_known_to_set_frame_pointer(evidence)));
}

/* On x86, a call made without a frame looks like one that never returns, but for the rest. */
static bool rule_from_whole_code(const struct evidence *evidence, struct rule_draft *draft)
{
    return rule_from_code(evidence, FUNCTION_LENGTH, draft) ||
           (!evidence->arch->unwinding->has_link_register &&
            epilogue_is_frameless(evidence->arch, evidence->function.bytes, FUNCTION_LENGTH) &&
            entry_rule(evidence->arch, 0, draft));
}

/* Arm's tables hold at every call, but an interruption may fall in a prologue or an epilogue. */
static bool infer_rule(const struct evidence *evidence, struct rule_draft *draft)
{
    if (jit_rule(evidence, draft))
        return true;
    bool follows = may_follow_code(evidence);
    if (evidence->is_return)
        return rule_from_exidx(evidence, draft) ||
               (follows && rule_from_whole_code(evidence, draft));
    return entry_rule(evidence->arch, pushed_in_plt(evidence), draft) ||
           (evidence->starts_function && entry_rule(evidence->arch, 0, draft)) ||
           (follows && rule_from_whole_code(evidence, draft)) ||
           entry_rule(evidence->arch, pushed_in_function(evidence), draft) ||
           rule_from_exidx(evidence, draft);
}

/* A library's entry point may be any function, so this is only for code that never returns. */
static bool is_unnamed_entry_code(const struct evidence *evidence)
{
    uint64_t entry = evidence->image ? elf_image_facts(evidence->image)->entry & ~UINT64_C(1) : 0;
    return entry && !evidence->frame->function && evidence->is_return &&
           evidence->address - entry < ENTRY_CODE_SIZE;
}

/* The function, if any, that a return would enter at its first byte. */
static bool enters_function(const struct evidence *evidence, struct naming *entered)
{
    const struct frame *frame = evidence->frame;
    *entered = object_name(frame->object, frame->address + 1);
    struct code_bounds bounds;
    if (!entered->missing && entered->symbol.start == frame->address + 1)
        return true;
    entered->symbol.name = NULL;
    return evidence->tables &&
           binary_function_bounds(evidence->tables, evidence->address + 1, &bounds) &&
           bounds.start == evidence->address + 1;
}

/* Nothing called such a function, so its CFI tells of no caller, unless to say there is none. */
static enum reason end_of_planted(const struct evidence *evidence, const char *name)
{
    struct rule_draft draft;
    bool is_outermost = evidence->tables &&
                        binary_cfi_rule(evidence->tables, evidence->arch->unwinding,
                                        evidence->address + 1, &draft) &&
                        draft.registers[draft.return_slot].kind == RECOVER_NOTHING;
    return is_outermost || starts_a_stack(name, true) ? REASON_STACK_COMPLETE : REASON_STACK_SWITCH;
}

static bool find_rule(const struct evidence *evidence, struct unwind_info *info,
                      struct rule_draft *draft)
{
    const struct function *function = evidence->frame->function;
    if (evidence->tables &&
        binary_cfi_rule(evidence->tables, evidence->arch->unwinding, evidence->address, draft)) {
        if (evidence->code.bytes.size && has_switched_stacks(evidence, draft)) {
            info->end = REASON_STACK_SWITCH;
            return false;
        }
        info->lacks_frame_pointer = !correct_edges(evidence, draft);
        prefer_back_chain(evidence, draft);
        return !info->lacks_frame_pointer;
    }
    if (function && starts_a_stack(function->raw_name, evidence->is_return)) {
        info->end = REASON_STACK_COMPLETE;
        return false;
    }
    info->is_inferred = infer_rule(evidence, draft);
    if (!info->is_inferred && is_unnamed_entry_code(evidence))
        info->end = REASON_STACK_COMPLETE;
    if (evidence->image && evidence->function.bytes.size &&
        evidence->arch->unwinding->sets_frame_pointer)
        info->lacks_frame_pointer = !is_known_to_set_frame_pointer(evidence);
    return info->is_inferred;
}

static void judge(const struct evidence *evidence, struct unwind_info *info, struct arena *arena)
{
    const struct function *function = evidence->frame->function;
    info->end = (uint8_t)end_in_go_runtime(function, evidence->function.offset);
    if (info->end)
        return;
    struct rule_draft draft;
    bool is_trampoline = signal_rule(evidence, &draft);
    bool found = is_trampoline || find_rule(evidence, info, &draft);
    bool lacks_call = evidence->is_return && evidence->code.bytes.size &&
                      !evidence->arch->unwinding->follows_call(evidence->code);
    struct naming entered;
    if (found && draft.is_signal_frame) {
        /* Just past a trampoline may lie another function, which only a symbol would show. */
        info->is_inferred |= is_trampoline && !evidence->is_return && !function;
        /* Stubs that switch stacks have such CFI too, and are called. */
        info->is_planted = evidence->is_return && (is_trampoline || lacks_call || !function ||
                                                   evidence->function.offset >= function->size);
    } else if (lacks_call && enters_function(evidence, &entered)) {
        *info = (struct unwind_info){.is_planted = true,
                                     .end = (uint8_t)end_of_planted(evidence, entered.symbol.name),
                                     .is_no_return_address = evidence->image};
        return;
    } else {
        info->is_no_return_address = lacks_call && evidence->image;
    }
    info->keeps_frame_pointer =
        (!found || info->is_inferred) && is_known_to_set_frame_pointer(evidence);
    info->rule = found ? rule_compact(&draft, arena) : NULL;
}

static struct unwind_info work_out(struct info_cache *infos, const struct arch *arch,
                                   const struct frame *frame, enum arrival arrival, uint64_t time)
{
    if (frame->object->arch && frame->object->arch->unwinding)
        arch = frame->object->arch;

    struct evidence evidence = {arch, frame, arrival != BY_INTERRUPTION, frame->address};
    if (frame->function)
        evidence.function.offset =
            (size_t)(frame->address + evidence.is_return - frame->function->start);
    uint64_t bias = 0;
    struct binary *binary = object_binary(frame->object, &bias);
    AUTO_FREE uint8_t *jit_code = binary ? NULL : read_jit_code(&evidence, time);
    (void)jit_code; /* it backs the evidence until this scope ends */
    if (binary) {
        evidence.address -= bias;
        evidence.image = binary_image(binary);
        evidence.tables = unwind_tables_of(infos->tables, binary);
        find_code_in_file(&evidence, bias);
    }
    struct code_bounds bounds;
    evidence.starts_function =
        frame->function ? !evidence.function.offset
                        : binary && !evidence.is_return &&
                              binary_function_bounds(evidence.tables, evidence.address, &bounds) &&
                              bounds.start == evidence.address;
    evidence.code.big_endian = frame->object->big_endian;
    evidence.code.is_thumb = is_thumb(&evidence, arrival);
    struct unwind_info info = {0};
    judge(&evidence, &info, &infos->arena);
    return info;
}

static bool only_restores(const struct rule *rule)
{
    bool only = rule->cfa.kind == RECOVER_REGISTER && rule->return_address.kind == RECOVER_AT_CFA;
    for (size_t i = 0; i < rule->count; i++)
        only &= rule->registers[i].kind == RECOVER_AT_CFA;
    return only;
}

static struct plain_step plain_step_of(const struct unwind_info *info, const struct arch *arch)
{
    const struct rule *rule = info->rule;
    if (!rule || !only_restores(rule) || rule->is_signal_frame || info->is_inferred ||
        info->is_planted || arch->word_size != sizeof(uint64_t))
        return (struct plain_step){0};
    unsigned stack = arch->unwinding->stack_pointer;
    unsigned frame = arch->unwinding->frame_layouts[0].pointer;
    const struct recovery *saved = rule_recovery(rule, frame);
    return (struct plain_step){
        .exists =
            (rule->cfa.source == stack || rule->cfa.source == frame) && !rule_recovery(rule, stack),
        .is_from_frame_pointer = rule->cfa.source != stack,
        .restores_frame_pointer = saved,
        .cfa = rule->cfa.amount,
        .return_address = rule->return_address.amount,
        .frame_pointer = saved ? saved->amount : rule->return_address.amount,
    };
}

const struct unwind_info *info_cache_add(struct info_cache *infos, const struct arch *arch,
                                         const struct frame *frame, enum arrival arrival,
                                         uint64_t time)
{
    struct info_store *store = unwind_tables_infos(infos->tables);
    const struct unwind_info *info = info_store_find(store, frame, arrival);
    if (!info) {
        struct unwind_info found = work_out(infos, arch, frame, arrival, time);
        found.step = plain_step_of(&found, arch);
        info = info_store_add(store, frame, arrival, &found);
    }
    return *array_at(&infos->by_frame[arrival], frame->id) = info;
}

const struct unwind_info *info_cache_at_entry(struct info_cache *infos, const struct arch *arch)
{
    const struct unwind_info **info = &infos->at_entry[arch->word_size == 4];
    if (!*info) {
        struct rule_draft draft;
        entry_rule(arch, 0, &draft);
        struct unwind_info made = {.rule = rule_compact(&draft, &infos->arena),
                                   .is_inferred = true};
        *info = ARENA_CLONE(&infos->arena, &made);
    }
    return *info;
}

void info_cache_free(struct info_cache *infos)
{
    for (size_t i = 0; i < ARRIVAL_COUNT; i++)
        array_free(&infos->by_frame[i]);
    arena_free(&infos->arena);
}
