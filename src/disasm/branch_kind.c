#include "disasm/branch_kind.h"

#include "disasm/encoding.h"

#include <elf.h>

static bool x86_always_branches(const struct code *code)
{
    struct reader reader = reader_at(code->bytes, x86_prefix_count(code->bytes), false);
    uint8_t opcode = read_u8(&reader);
    if (code->arch->elf_machine == EM_X86_64 && (opcode & 0xf0) == 0x40)
        opcode = read_u8(&reader);
    if (opcode == 0xff)
        return bits(read_u8(&reader), 5, 3) - 2 < 4;
    static const uint8_t opcodes[] = {0x9a, 0xc2, 0xc3, 0xca, 0xcb, 0xcf, 0xe8, 0xe9, 0xea, 0xeb};
    return memchr(opcodes, opcode, sizeof opcodes);
}

bool always_branches(const struct code *code)
{
    struct reader reader = instruction_reader(code);
    uint32_t word = read_u32(&reader);
    switch (code->arch->elf_machine) {
    case EM_386:
    case EM_X86_64:
        return x86_always_branches(code);
    case EM_AARCH64: /* b and bl; br, blr and ret */
        return bits(word, 30, 26) == 0x05 || bits(word, 31, 25) == 0x6b;
    case EM_PPC64: /* b and bl; blr and bctr, with or without a link */
        return bits(word, 31, 26) == 18 || (word & ~0x401U) == 0x4e800020;
    default:
        return false;
    }
}
