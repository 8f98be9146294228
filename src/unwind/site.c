/* Chooses the best source of a rule for an address. */
#include "unwind/site.h"

#include "base/text.h"
#include "unwind/cfi.h"
#include "unwind/epilogue.h"

enum { ENTRY_CODE_SIZE = 128, JIT_FUNCTION_LIMIT = 1 << 20 };
/* How many instructions are followed in search of a return. */
enum { EPILOGUE_LENGTH = 16, FUNCTION_LENGTH = 2000 };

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

/* A return leads to the start of the code. An interruption may fall in it, or in its system call.
 */
static bool is_in_trampoline(const struct evidence *evidence,
                             const struct signal_return *trampoline)
{
    bool starts_function = evidence->frame->function && !evidence->function.offset;
    int reach = evidence->is_return || starts_function ? 0 : trampoline->code_size;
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
    uint64_t address = evidence->frame->address;
    struct loose_unwind_data data;
    if (!object->ops->unwind_data || !object->ops->unwind_data(object, address, &data))
        return false;
    struct cfi_table table = {{data.eh_frame_address, data.eh_frame},
                              .big_endian = object->big_endian,
                              .word_size = evidence->arch->word_size};
    cfi_build_index(&table);
    bool found = cfi_rule(&table, evidence->arch->unwinding, address, draft);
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
    if (!evidence->frame->function)
        return PUSHED_UNKNOWN;
    if (evidence->function.offset == 0)
        return 0;
    return arch->pushed_outside_frame ? arch->pushed_outside_frame(evidence->function)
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

/* clang describes a prologue only at its end, and an epilogue not at all. The code knows better. */
static void correct_edges(const struct evidence *evidence, struct rule_draft *draft)
{
    uint8_t return_kind = draft->registers[draft->return_slot].kind;
    if (evidence->is_return || draft->is_signal_frame ||
        (return_kind != RECOVER_SAME && return_kind != RECOVER_AT_CFA))
        return;
    bool claims_no_frame =
        draft->cfa.source == evidence->arch->unwinding->stack_pointer && !draft->cfa.amount;
    rule_from_code(evidence, claims_no_frame ? FUNCTION_LENGTH : EPILOGUE_LENGTH, draft);
}

static bool rule_from_exidx(const struct evidence *evidence, struct rule_draft *draft)
{
    return evidence->tables && binary_exidx_rule(evidence->tables, evidence->address, draft);
}

/* Arm's tables hold at every call, but an interruption may fall in a prologue or an epilogue. */
static bool infer_rule(const struct evidence *evidence, struct rule_draft *draft)
{
    if (jit_rule(evidence, draft))
        return true;
    if (evidence->is_return)
        return rule_from_exidx(evidence, draft) || rule_from_code(evidence, FUNCTION_LENGTH, draft);
    return entry_rule(evidence->arch, pushed_in_plt(evidence), draft) ||
           entry_rule(evidence->arch, pushed_in_function(evidence), draft) ||
           rule_from_code(evidence, FUNCTION_LENGTH, draft) || rule_from_exidx(evidence, draft);
}

/* For code that begins a process or a thread, and has no CFI to say so. */
static bool starts_a_stack(const struct evidence *evidence)
{
    static const char *const names[] = {"_start", "_dl_start_user", "clone",       "__clone",
                                        "clone3", "__clone3",       "thread_start"};
    const struct function *function = evidence->frame->function;
    for (size_t i = 0; function && evidence->is_return && i < COUNT_OF(names); i++)
        if (same_string(function->raw_name, names[i]))
            return true;
    uint64_t entry = evidence->image ? elf_image_facts(evidence->image)->entry & ~UINT64_C(1) : 0;
    if (!entry)
        return false;
    /* A library's entry point may be any function, so a symbol overrules it. */
    return function ? same_string(function->raw_name, "_start")
                    : evidence->is_return && evidence->address - entry < ENTRY_CODE_SIZE;
}

/* V8's bytecode handlers set none up, but run in the frame of the function that they interpret. */
static bool lacks_frame_pointer(const struct evidence *evidence)
{
    const struct arch_unwinding *arch = evidence->arch->unwinding;
    return evidence->image && evidence->function.bytes.size && arch->sets_frame_pointer &&
           !arch->sets_frame_pointer(evidence->function) &&
           !starts_with(evidence->frame->function->raw_name, "Builtins_");
}

/* Go's runtime moves to another stack in these, and its CFI goes on as if it had not. */
static bool switches_stacks(const struct function *function)
{
    static const char *const names[] = {"systemstack", "mcall",     "morestack", "asmcgocall",
                                        "cgocallback", "nanotime1", "walltime",  "gogo"};
    if (!function || !starts_with(function->raw_name, "runtime."))
        return false;
    const char *name = function->raw_name + strlen("runtime.");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with(name, names[i]) &&
            (!name[strlen(names[i])] || same_string(name + strlen(names[i]), ".abi0")))
            return true;
    return false;
}

static void judge(const struct evidence *evidence, struct site *site, struct arena *arena)
{
    if (evidence->function.offset && switches_stacks(evidence->frame->function)) {
        site->lacks_frame_pointer = true;
        return;
    }
    const struct arch_unwinding *arch = evidence->arch->unwinding;
    struct rule_draft draft;
    bool found =
        signal_rule(evidence, &draft) ||
        (evidence->tables && binary_cfi_rule(evidence->tables, arch, evidence->address, &draft));
    if (found) {
        correct_edges(evidence, &draft);
    } else {
        site->is_outermost = starts_a_stack(evidence);
        site->is_inferred = found = !site->is_outermost && infer_rule(evidence, &draft);
        site->lacks_frame_pointer = lacks_frame_pointer(evidence);
    }
    site->rule = found ? rule_compact(&draft, arena) : NULL;
    site->is_no_return_address = evidence->is_return && evidence->image &&
                                 !(found && draft.is_signal_frame) &&
                                 !arch->follows_call(evidence->code);
}

static struct site work_out(struct sites *sites, const struct arch *arch, const struct frame *frame,
                            enum arrival arrival, uint64_t time)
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
        evidence.tables = unwind_tables_of(sites->tables, binary);
        find_code_in_file(&evidence, bias);
    }
    evidence.code.big_endian = frame->object->big_endian;
    evidence.code.is_thumb = is_thumb(&evidence, arrival);
    struct site site = {0};
    judge(&evidence, &site, &sites->arena);
    return site;
}

const struct site *sites_add(struct sites *sites, const struct arch *arch,
                             const struct frame *frame, enum arrival arrival, uint64_t time)
{
    struct site_store *store = unwind_tables_sites(sites->tables);
    const struct site *site = site_store_find(store, frame, arrival);
    if (!site) {
        struct site found = work_out(sites, arch, frame, arrival, time);
        site = site_store_add(store, frame, arrival, &found);
    }
    return *array_at(&sites->by_frame[arrival], frame->id) = site;
}

void sites_free(struct sites *sites)
{
    for (size_t i = 0; i < ARRIVAL_COUNT; i++)
        array_free(&sites->by_frame[i]);
    arena_free(&sites->arena);
}
