/*
 * A weight is the logarithm of how much likelier an outcome is in the wrong code than in the right
 * one. The right code fails too, now and then: data lies between instructions, and a chain of frame
 * pointers through code without them has stray callers.
 */
#include "resolve/sample_test.h"

#include "arch/unwinding.h"
#include "disasm/encoding.h"
#include "disasm/length.h"
#include "resolve/binary.h"

enum {
    BAD_BOUNDARY = 70,
    BAD_RETURN = 40,
    GOOD_RETURN = -35,
    /* By chance, 30% of bytes start an x86 instruction, and 70% of halfwords another one. */
    GOOD_BYTE_BOUNDARY = -17,
    GOOD_HALFWORD_BOUNDARY = -5,
};

enum { DOUBTING = 50, CONTRADICTING = 110, FINAL_RUN = 150, CONFIRMING = -100, LONG_RUN = 400 };

/* How far back a function's start is used, and how far back decoding starts without it. */
enum { FUNCTION_REACH = 256, BLIND_REACH = 128 };

static size_t length_at(const struct tested_code *code, size_t offset)
{
    struct span rest = {code->bytes.data + offset, code->bytes.size - offset};
    return instruction_length(
        &(struct code){code->arch, code->big_endian, code->is_thumb, .bytes = rest});
}

/* Whether the processor may have seen other boundaries within this x86 instruction. */
static bool has_inner_boundary(const struct tested_code *code, size_t start)
{
    enum { LOCK = 0xf0, CALL = 0xe8, JUMP = 0xe9, INDIRECT = 0xff, NO_OP = 0x0f1f };
    struct reader reader = reader_at(code->bytes, start, true);
    /* Old C libraries jump over the prefix while there is only one thread. */
    if (code->bytes.data[start] == LOCK && code->offset == start + 1)
        return true;
    read_skip(&reader, x86_prefix_count((struct span){reader.next, reader.left}));
    uint16_t first = read_u16(&reader);
    return code->is_patched &&
           (first >> 8 == CALL || first >> 8 == JUMP || first >> 8 == INDIRECT || first == NO_OP);
}

enum boundary { BOUNDARY_UNKNOWN, ON_BOUNDARY, OFF_BOUNDARY };

/*
 * Decodes from the function's start. Without one nearby, it decodes from each of the places where
 * an instruction may start some way back: one of them is right, and the others soon fall into step.
 */
static enum boundary find_boundary(const struct tested_code *code)
{
    size_t step = code->arch->disassembly.instruction_alignment;
    bool from_function = code->is_function && code->offset <= FUNCTION_REACH;
    size_t first = from_function ? 0 : code->offset - MIN(code->offset, BLIND_REACH);
    size_t distance = code->offset - first;
    bool starts[FUNCTION_REACH + INSTRUCTION_SIZE_LIMIT] = {true};
    for (size_t i = 0; first && i < (arch_is_x86(code->arch) ? INSTRUCTION_SIZE_LIMIT : 6);
         i += step)
        starts[i] = true;
    enum boundary found = BOUNDARY_UNKNOWN;
    for (size_t i = 0; i < distance; i += step) {
        size_t length = starts[i] ? length_at(code, first + i) : 0;
        starts[i + length] |= length > 0;
        if (i + length <= distance)
            continue;
        if (arch_is_x86(code->arch) && has_inner_boundary(code, first + i))
            return BOUNDARY_UNKNOWN;
        found = OFF_BOUNDARY;
    }
    return starts[distance] ? ON_BOUNDARY : found;
}

static bool has_one_length(const struct tested_code *code)
{
    return code->arch->disassembly.instruction_alignment == 4 ||
           (code->arch->mode_in_low_bit && !code->is_thumb);
}

static int weigh_sampled(const struct tested_code *code)
{
    if (has_one_length(code))
        return code->is_function && code->offset % 4 ? BAD_BOUNDARY : 0;
    enum boundary boundary = find_boundary(code);
    if (boundary == ON_BOUNDARY)
        return arch_is_x86(code->arch) ? GOOD_BYTE_BOUNDARY : GOOD_HALFWORD_BOUNDARY;
    return boundary == OFF_BOUNDARY ? BAD_BOUNDARY : 0;
}

static bool is_sparc_call(struct code_point point)
{
    struct reader reader = code_reader(point, 0, true);
    uint32_t word = read_u32(&reader);
    return word >> 30 == 1 || (word & 0xfff80000) == 0x9fc00000; /* jmpl that links in %o7 */
}

static int weigh_return(const struct tested_code *code)
{
    const struct arch *arch = code->arch;
    struct code_point point = {code->bytes, code->offset, code->big_endian, code->is_thumb};
    if (arch->saves_call_address)
        return is_sparc_call(point) ? GOOD_RETURN : BAD_RETURN;
    if (!arch->unwinding || (arch->mode_in_low_bit && !code->is_function))
        return 0;
    if (arch->unwinding->follows_call(point))
        return GOOD_RETURN;
    /* Signal handlers and new contexts return to a function's start; goroutines, just after. */
    if (code->is_function && code->offset <= 4)
        return 0;
    /* Where no symbol tells, it may be such a start. A kernel's chain has interrupted addresses. */
    bool may_be_exact = code->is_patched || !code->is_function;
    if (may_be_exact && (has_one_length(code) || find_boundary(code) != OFF_BOUNDARY))
        return has_one_length(code) ? BAD_RETURN / 2 : 0;
    return BAD_RETURN;
}

static void score_add(struct test_score *score, int weight)
{
    score->count += weight != 0;
    score->misfits += weight > 0;
    score->total += weight;
    score->latest_run = MAX(score->latest_run + weight, 0);
    score->worst_run = MAX(score->worst_run, score->latest_run);
}

static void add_misfit(struct sample_test *test, struct misfit misfit)
{
    if (test->misfit_count < MISFITS_KEPT)
        test->misfits[test->misfit_count] = misfit;
    test->misfit_count++;
}

struct address_weight sample_test_weigh(const struct tested_code *code, bool is_return)
{
    if (!code->arch)
        return (struct address_weight){0};
    if (!code->bytes.size || code->offset >= code->bytes.size + is_return)
        return (struct address_weight){is_return ? BAD_RETURN : BAD_BOUNDARY, MISFIT_NO_CODE};
    return is_return ? (struct address_weight){weigh_return(code), MISFIT_NO_CALL}
                     : (struct address_weight){weigh_sampled(code), MISFIT_INSIDE_INSTRUCTION};
}

void sample_test_add(struct sample_test *test, struct address_weight weighed,
                     const struct sampled_address *sampled)
{
    score_add(sampled->is_return ? &test->returns : &test->sampled, weighed.weight);
    test->address_count += weighed.weight != 0;
    if (weighed.weight > 0)
        add_misfit(test, (struct misfit){sampled->address, weighed.kind});
}

void sample_test_refute(struct sample_test *test, struct misfit misfit)
{
    score_add(&test->sampled, LONG_RUN);
    add_misfit(test, misfit);
    test->address_count++;
}

enum test_verdict sample_test_verdict(const struct sample_test *test)
{
    const struct test_score *sampled = &test->sampled;
    const struct test_score *returns = &test->returns;
    /* Stray callers can be any number, so they do not outweigh sampled addresses that all fit. */
    bool heeds_returns = sampled->total > CONFIRMING || sampled->worst_run > 2 * BAD_BOUNDARY;
    int64_t total = sampled->total + (heeds_returns ? returns->total : MIN(returns->total, 0));
    /* A hot loop may have only a few addresses, and compiled code has none that does not fit. */
    bool is_one_of_few = (sampled->count == 3 || sampled->count == 4) &&
                         test->misfits[0].kind == MISFIT_INSIDE_INSTRUCTION;
    bool is_loop_off = sampled->total > 0 && total > 0 && (sampled->misfits > 1 || is_one_of_few);
    if (is_loop_off || total >= CONTRADICTING || sampled->latest_run >= FINAL_RUN ||
        sampled->worst_run >= LONG_RUN || (heeds_returns && returns->worst_run >= LONG_RUN))
        return TEST_CONTRADICTED;
    if (total >= DOUBTING || sampled->total > 0 || sampled->latest_run > BAD_BOUNDARY)
        return TEST_DOUBTFUL;
    return total <= CONFIRMING ? TEST_CONFIRMED : TEST_UNDECIDED;
}

/* A return address belongs with the call before it, unless it starts a function. */
static bool find_function(struct binary *binary, uint64_t address, bool is_return,
                          struct symbol *symbol)
{
    bool found = !binary_symbol(binary, address, symbol) ||
                 (is_return && !binary_symbol(binary, address - 1, symbol));
    return found && !symbol->is_data && symbol->start <= address;
}

struct tested_code tested_code_in_binary(struct binary *binary, uint64_t address, bool is_return)
{
    const struct elf_image *image = binary_image(binary);
    const struct elf_facts *facts = elf_image_facts(image);
    struct tested_code code = {arch_by_elf(facts->machine, facts->word_size), facts->big_endian};
    if (code.arch && code.arch->mode_in_low_bit)
        address &= ~UINT64_C(1);
    const struct elf_segment *segment = elf_image_segment_at(image, address - is_return);
    if (!segment || !segment->executable)
        return code;
    /* A debug file has no code to test, nor has a program that unpacks itself. */
    if (!elf_image_bytes(image, address - is_return).size)
        return (struct tested_code){0};
    struct symbol symbol;
    code.is_function =
        find_function(binary, address, is_return, &symbol) && symbol.start >= segment->address;
    code.is_thumb = code.is_function && symbol.is_thumb;
    uint64_t start = code.is_function ? symbol.start : segment->address;
    code.bytes = elf_image_bytes(image, start);
    code.offset = (size_t)(address - start);
    return code;
}

const char *misfit_phrase(enum misfit_kind kind)
{
    static const char *const phrases[] = {
        [MISFIT_NO_CODE] = "is not in its code",
        [MISFIT_INSIDE_INSTRUCTION] = "is inside an instruction",
        [MISFIT_NO_CALL] = "is a return address that follows no call",
        [MISFIT_AFTER_EXIT] = "ran well after the module's exit function",
    };
    return phrases[kind];
}
