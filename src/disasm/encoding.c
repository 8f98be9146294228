#include "disasm/encoding.h"

#include "arch/unwinding.h"
#include "base/memory.h"

#include <elf.h>

bool instructions_are_big_endian(const struct code *code)
{
    switch (code->arch->elf_machine) {
    case EM_S390:
    case EM_SPARCV9:
        return true;
    case EM_X86_64:
    case EM_386:
    case EM_AARCH64:
    case EM_ARM:
    case EM_RISCV:
        return false;
    default:
        return code->big_endian;
    }
}

struct reader instruction_reader(const struct code *code)
{
    return reader_of(code->bytes, instructions_are_big_endian(code));
}

size_t announced_length(const struct code *code)
{
    struct reader reader = instruction_reader(code);
    uint16_t first = read_u16(&reader);
    switch (code->arch->elf_machine) {
    case EM_ARM:
        return code->is_thumb && first < 0xe800 ? 2 : 4;
    case EM_RISCV:
        return (first & 3) == 3 ? 4 : 2;
    case EM_S390:
        return first < 0x4000 ? 2 : first < 0xc000 ? 4 : 6;
    default:
        return MAX(code->arch->disassembly.instruction_alignment, 1U);
    }
}

size_t x86_prefix_count(struct span bytes)
{
    static const uint8_t prefixes[] = {0xf0, 0xf2, 0xf3, 0x2e, 0x36, 0x3e,
                                       0x26, 0x64, 0x65, 0x66, 0x67};
    size_t count = 0;
    while (count < bytes.size && count < INSTRUCTION_SIZE_LIMIT &&
           memchr(prefixes, bytes.data[count], sizeof prefixes))
        count++;
    return count;
}

static void set_target(struct instruction *instruction, bool is_call, uint64_t target)
{
    instruction->kind = is_call ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
    instruction->has_target = true;
    instruction->target = target;
}

static void set_reference(struct instruction *instruction, uint64_t address, unsigned literal_size)
{
    instruction->has_reference = true;
    instruction->reference = address;
    instruction->literal_size = (uint8_t)literal_size;
}

/* Where a displacement lies in the bytes depends on the whole opcode map, so the text is read. */
static void find_x86_reference(uint64_t next, struct instruction *instruction)
{
    const char *text = instruction->text;
    const char *number = strstr(text, "(%rip)");
    bool negative = false;
    if (number) {
        while (number > text && !strchr(" ,*:", number[-1]))
            number--;
    } else if ((number = strstr(text, "[rip"))) {
        number += strlen("[rip");
        negative = number[strspn(number, " ")] == '-';
        number += strspn(number, " +-");
    } else {
        return;
    }
    uint64_t displacement = strtoull(number, NULL, 0);
    set_reference(instruction, negative ? next - displacement : next + displacement, 0);
}

static void find_x86_target(const struct code *code, struct instruction *instruction)
{
    struct span bytes = {code->bytes.data, instruction->length};
    struct reader reader = reader_at(bytes, x86_prefix_count(bytes), false);
    uint64_t next = code->address + instruction->length;
    unsigned opcode = read_u8(&reader);
    if (code->arch->word_size == 8 && opcode >> 4 == 4)
        opcode = read_u8(&reader);
    if (opcode == 0x0f || opcode == 0xc7)
        opcode = opcode << 8 | read_u8(&reader);
    bool is_short = opcode >> 4 == 7 || opcode == 0xeb || (opcode >= 0xe0 && opcode <= 0xe3);
    bool is_near = opcode == 0xe8 || opcode == 0xe9 || opcode >> 4 == 0xf8 || opcode == 0xc7f8;
    if (is_short && reader.left == 1)
        set_target(instruction, false, next + sign_extended(read_u8(&reader), 8));
    else if (is_near && reader.left == 4)
        set_target(instruction, opcode == 0xe8, next + sign_extended(read_u32(&reader), 32));
    else
        find_x86_reference(next, instruction);
}

/* The unwinder's decoders know how far the branches of some instruction sets go. */
static struct frame_effect effect_of(const struct code *code)
{
    return code->arch->unwinding->decode(
        (struct code_point){code->bytes, .is_thumb = code->is_thumb});
}

static bool is_jump(struct frame_effect effect)
{
    return effect.flow == JUMPS || effect.flow == BRANCHES;
}

static void find_arm64_target(const struct code *code, uint32_t word,
                              struct instruction *instruction)
{
    uint64_t address = code->address;
    uint64_t nearby = address + sign_extended(bits(word, 23, 5) << 2, 21);
    uint64_t offset = sign_extended(bits(word, 23, 5) << 2 | bits(word, 30, 29), 21);
    struct frame_effect effect = effect_of(code);
    if (is_jump(effect) || bits(word, 31, 26) == 0x25) /* bl */
        set_target(instruction, effect.flow == CALLS, address + (uint64_t)effect.distance);
    else if ((word & 0x9f000000) == 0x10000000) /* adr */
        set_reference(instruction, address + offset, 0);
    else if ((word & 0x9f000000) == 0x90000000) /* adrp */
        set_reference(instruction, (address & ~UINT64_C(0xfff)) + (offset << 12), 0);
    else if ((word & 0x3b000000) == 0x18000000 && word >> 30 != 3) /* ldr of a literal */
        set_reference(instruction, nearby, 4U << bits(word, bits(word, 26, 26) ? 31 : 30, 30));
}

/* Bit 23 says whether the offset is added. */
static void set_arm_literal(struct instruction *instruction, uint32_t word, uint64_t base,
                            uint32_t offset, unsigned size)
{
    set_reference(instruction, bits(word, 23, 23) ? base + offset : base - offset, size);
}

static bool is_vldr_literal(uint32_t word)
{
    return (word & 0x0f3f0e00) == 0x0d1f0a00;
}

static void find_arm_target(uint32_t word, uint64_t address, struct instruction *instruction)
{
    uint64_t pc = address + 8;
    bool to_thumb = word >> 28 == 0xf;
    if (bits(word, 27, 25) == 5)
        set_target(instruction, to_thumb || bits(word, 24, 24),
                   pc + sign_extended(word << 2, 26) + (to_thumb ? bits(word, 24, 24) << 1 : 0));
    else if ((word & 0x0f7f0000) == 0x051f0000)
        set_arm_literal(instruction, word, pc, bits(word, 11, 0), 4);
    else if (is_vldr_literal(word))
        set_arm_literal(instruction, word, pc, bits(word, 7, 0) << 2, 4U << bits(word, 8, 8));
}

/* A wide instruction has its first halfword in the upper half of `word`, and a narrow one has 0. */
static void find_thumb_target(const struct code *code, uint32_t word,
                              struct instruction *instruction)
{
    uint64_t aligned = code->address & ~UINT64_C(3);
    uint64_t pc = aligned + 4;
    struct frame_effect effect = effect_of(code);
    if (is_jump(effect))
        set_target(instruction, false, code->address + (uint64_t)effect.distance);
    else if (effect.flow == CALLS && effect.size == 4) /* bl, or blx to aligned code */
        set_target(instruction, true,
                   (bits(word, 12, 12) ? code->address : aligned) + (uint64_t)effect.distance);
    else if (word >> 11 == 0x09)
        set_reference(instruction, pc + (bits(word, 7, 0) << 2), 4);
    else if ((word & 0xff7f0000) == 0xf85f0000)
        set_arm_literal(instruction, word, pc, bits(word, 11, 0), 4);
    else if (word >> 28 == 0xe && is_vldr_literal(word))
        set_arm_literal(instruction, word, pc, bits(word, 7, 0) << 2, 4U << bits(word, 8, 8));
}

static void find_riscv_target(const struct code *code, uint32_t word,
                              struct instruction *instruction)
{
    struct frame_effect effect = effect_of(code);
    if (is_jump(effect) || bits(word, 6, 0) == 0x6f) /* jal */
        set_target(instruction, !is_jump(effect), code->address + (uint64_t)effect.distance);
}

static void find_powerpc_target(uint32_t word, uint64_t address, struct instruction *instruction)
{
    uint64_t base = word & 2 ? 0 : address;
    if (word >> 26 == 18 || word >> 26 == 16)
        set_target(instruction, word & 1,
                   base + sign_extended(word & ~3U, word >> 26 == 18 ? 26 : 16));
}

static void find_s390_target(const struct code *code, struct instruction *instruction)
{
    struct reader reader = instruction_reader(code);
    uint16_t first = read_u16(&reader);
    uint32_t second = read_u16(&reader);
    uint32_t third = read_u16(&reader);
    uint64_t near = code->address + (sign_extended(second, 16) << 1);
    uint64_t far = code->address + (sign_extended(second << 16 | third, 32) << 1);
    unsigned opcode = first & 0xff0fU;
    static const uint8_t compare_and_branch[] = {0x44, 0x45, 0x64, 0x65, 0x76,
                                                 0x77, 0x7c, 0x7d, 0x7e, 0x7f};
    if (opcode >= 0xa704 && opcode <= 0xa707)
        set_target(instruction, opcode == 0xa705, near);
    else if (opcode == 0xc004 || opcode == 0xc005 || opcode == 0xcc06)
        set_target(instruction, opcode == 0xc005, far);
    else if (first >> 9 == 0x42 || (first >> 8 == 0xec && memchr(compare_and_branch, (uint8_t)third,
                                                                 sizeof compare_and_branch)))
        set_target(instruction, false, near);
    else if (opcode == 0xc000 || first >> 8 == 0xc4 || first >> 8 == 0xc6) /* larl, lgrl, ... */
        set_reference(instruction, far, 0);
}

static void find_sparc_target(uint32_t word, uint64_t address, struct instruction *instruction)
{
    unsigned form = word >> 30 ? 0 : bits(word, 24, 22);
    if (word >> 30 == 1)
        set_target(instruction, true, address + sign_extended(word << 2, 32));
    else if (form == 2 || form == 6)
        set_target(instruction, false, address + sign_extended(word << 2, 24));
    else if (form == 1 || form == 5)
        set_target(instruction, false, address + sign_extended(word << 2, 21));
    else if (form == 3 && bits(word, 28, 28)) /* compare and branch */
        set_target(instruction, false,
                   address + sign_extended(bits(word, 20, 19) << 10 | bits(word, 12, 5) << 2, 12));
    else if (form == 3)
        set_target(instruction, false,
                   address + sign_extended(bits(word, 21, 20) << 16 | bits(word, 13, 0) << 2, 18));
}

void find_target(const struct code *code, struct instruction *instruction)
{
    struct reader reader = instruction_reader(code);
    uint32_t word = instruction->length == 2 ? read_u16(&reader) : read_u32(&reader);
    switch (code->arch->elf_machine) {
    case EM_X86_64:
    case EM_386:
        find_x86_target(code, instruction);
        break;
    case EM_AARCH64:
        find_arm64_target(code, word, instruction);
        break;
    case EM_ARM:
        if (!code->is_thumb)
            find_arm_target(word, code->address, instruction);
        else
            find_thumb_target(code, instruction->length == 2 ? word : word << 16 | word >> 16,
                              instruction);
        break;
    case EM_RISCV:
        find_riscv_target(code, word, instruction);
        break;
    case EM_PPC64:
        find_powerpc_target(word, code->address, instruction);
        break;
    case EM_S390:
        find_s390_target(code, instruction);
        break;
    case EM_SPARCV9:
        find_sparc_target(word, code->address, instruction);
        break;
    default:
        break;
    }
    if (code->arch->word_size == 4) {
        instruction->target &= UINT32_MAX;
        instruction->reference &= UINT32_MAX;
    }
}
