#include "image/relocation.h"

#include "base/memory.h"

#include <elf.h>

enum operation { SET, RELATIVE, ADD, SUBTRACT };

/* A width that stands for a ULEB128 number, which keeps its length. */
enum { VARIABLE = 0 };

/* Newer than the <elf.h> of Debian 12. */
enum { RISCV_SET_ULEB128 = 60, RISCV_SUB_ULEB128 = 61 };

struct rule {
    uint16_t machine;
    uint16_t type;
    uint8_t operation;
    uint8_t bits;
};

static const struct rule rules[] = {
    {EM_X86_64, R_X86_64_32, SET, 32},
    {EM_X86_64, R_X86_64_64, SET, 64},
    {EM_X86_64, R_X86_64_32S, SET, 32},
    {EM_X86_64, R_X86_64_PC32, RELATIVE, 32},
    {EM_X86_64, R_X86_64_PC64, RELATIVE, 64},
    {EM_AARCH64, R_AARCH64_ABS32, SET, 32},
    {EM_AARCH64, R_AARCH64_ABS64, SET, 64},
    {EM_AARCH64, R_AARCH64_PREL32, RELATIVE, 32},
    {EM_AARCH64, R_AARCH64_PREL64, RELATIVE, 64},
    {EM_386, R_386_32, SET, 32},
    {EM_386, R_386_PC32, RELATIVE, 32},
    {EM_ARM, R_ARM_ABS32, SET, 32},
    {EM_ARM, R_ARM_TARGET1, SET, 32},
    {EM_ARM, R_ARM_REL32, RELATIVE, 32},
    {EM_ARM, R_ARM_PREL31, RELATIVE, 31},
    {EM_PPC64, R_PPC64_ADDR32, SET, 32},
    {EM_PPC64, R_PPC64_ADDR64, SET, 64},
    {EM_PPC64, R_PPC64_UADDR32, SET, 32},
    {EM_PPC64, R_PPC64_UADDR64, SET, 64},
    {EM_PPC64, R_PPC64_REL32, RELATIVE, 32},
    {EM_PPC64, R_PPC64_REL64, RELATIVE, 64},
    {EM_S390, R_390_32, SET, 32},
    {EM_S390, R_390_64, SET, 64},
    {EM_S390, R_390_PC32, RELATIVE, 32},
    {EM_S390, R_390_PC64, RELATIVE, 64},
    {EM_SPARCV9, R_SPARC_32, SET, 32},
    {EM_SPARCV9, R_SPARC_64, SET, 64},
    {EM_SPARCV9, R_SPARC_UA32, SET, 32},
    {EM_SPARCV9, R_SPARC_UA64, SET, 64},
    {EM_SPARCV9, R_SPARC_DISP32, RELATIVE, 32},
    {EM_SPARCV9, R_SPARC_DISP64, RELATIVE, 64},
    /* The linker may shorten RISC-V code, so every distance in it is a pair of relocations. */
    {EM_RISCV, R_RISCV_32, SET, 32},
    {EM_RISCV, R_RISCV_64, SET, 64},
    {EM_RISCV, R_RISCV_32_PCREL, RELATIVE, 32},
    {EM_RISCV, R_RISCV_ADD8, ADD, 8},
    {EM_RISCV, R_RISCV_ADD16, ADD, 16},
    {EM_RISCV, R_RISCV_ADD32, ADD, 32},
    {EM_RISCV, R_RISCV_ADD64, ADD, 64},
    {EM_RISCV, R_RISCV_SUB6, SUBTRACT, 6},
    {EM_RISCV, R_RISCV_SUB8, SUBTRACT, 8},
    {EM_RISCV, R_RISCV_SUB16, SUBTRACT, 16},
    {EM_RISCV, R_RISCV_SUB32, SUBTRACT, 32},
    {EM_RISCV, R_RISCV_SUB64, SUBTRACT, 64},
    {EM_RISCV, RISCV_SUB_ULEB128, SUBTRACT, VARIABLE},
    {EM_RISCV, R_RISCV_SET6, SET, 6},
    {EM_RISCV, R_RISCV_SET8, SET, 8},
    {EM_RISCV, R_RISCV_SET16, SET, 16},
    {EM_RISCV, R_RISCV_SET32, SET, 32},
    {EM_RISCV, RISCV_SET_ULEB128, SET, VARIABLE},
};

enum { ULEB128_LIMIT = 10 };

void store_integer(uint8_t *field, size_t size, uint64_t value, bool big_endian)
{
    for (size_t i = 0; i < size; i++)
        field[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

static uint64_t compute(const struct rule *rule, const struct relocation *relocation, uint64_t old)
{
    uint64_t value = relocation->value + (relocation->addend_in_place ? old : 0);
    switch (rule->operation) {
    case RELATIVE:
        return value - relocation->address;
    case ADD:
        return old + relocation->value;
    case SUBTRACT:
        return old - relocation->value;
    default:
        return value;
    }
}

static void apply_variable(const struct rule *rule, const struct relocation *relocation,
                           uint8_t *field, size_t room)
{
    struct reader reader = reader_of((struct span){field, MIN(room, ULEB128_LIMIT)}, false);
    uint64_t value = compute(rule, relocation, read_uleb128(&reader));
    for (; !reader.failed && field < reader.next; field++, value >>= 7)
        *field = (uint8_t)((*field & 0x80) | (value & 0x7f));
}

static void apply_fixed(const struct rule *rule, const struct relocation *relocation,
                        uint8_t *field, size_t room)
{
    size_t size = (rule->bits + 7U) / 8;
    if (size > room)
        return;
    uint64_t old = 0;
    for (size_t i = 0; i < size; i++)
        old = old << 8 | field[relocation->big_endian ? i : size - 1 - i];
    uint64_t mask = UINT64_MAX >> (64 - rule->bits);
    uint64_t value = (old & ~mask) | (compute(rule, relocation, old) & mask);
    store_integer(field, size, value, relocation->big_endian);
}

void relocation_apply(const struct relocation *relocation, uint8_t *field, size_t room)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (rule->machine != relocation->machine || rule->type != relocation->type)
            continue;
        if (rule->bits == VARIABLE)
            apply_variable(rule, relocation, field, room);
        else
            apply_fixed(rule, relocation, field, room);
        return;
    }
}
