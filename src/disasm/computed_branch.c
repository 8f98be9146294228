#include "disasm/computed_branch.h"

#include "disasm/encoding.h"

#include <elf.h>

enum { POWERPC_COUNT_REGISTER = 32 };

/* One instruction's effect. Whatever is not understood forgets all registers. */
struct step {
    enum { STEP_UNKNOWN, STEP_NOTHING, STEP_LOAD, STEP_MODIFY, STEP_BRANCH } kind;
    unsigned source; /* the register that `value` was computed from, unless this is a load */
    unsigned destination;
    uint64_t value;
};

static struct step load(unsigned destination, uint64_t value)
{
    return (struct step){STEP_LOAD, 0, destination, value};
}

static struct step modify(unsigned destination, unsigned source, uint64_t value)
{
    return (struct step){STEP_MODIFY, source, destination, value};
}

static struct step branch(unsigned source, uint64_t value)
{
    return (struct step){STEP_BRANCH, source, 0, value};
}

static struct step arm64_step(uint32_t word, const uint64_t *values)
{
    unsigned to = bits(word, 4, 0);
    unsigned shift = 16 * bits(word, 22, 21);
    uint64_t part = (uint64_t)bits(word, 20, 5) << shift;
    switch (word & 0xff800000) {
    case 0xd2800000: /* movz */
        return load(to, part);
    case 0x92800000: /* movn */
        return load(to, ~part);
    case 0xf2800000: /* movk */
        return modify(to, to, (values[to] & ~(UINT64_C(0xffff) << shift)) | part);
    default:
        if ((word & 0xffdffc1f) == 0xd61f0000) /* br, blr */
            return branch(bits(word, 9, 5), values[bits(word, 9, 5)]);
        return (struct step){STEP_UNKNOWN};
    }
}

static struct step arm_step(uint32_t word, const uint64_t *values)
{
    unsigned to = bits(word, 15, 12);
    uint64_t half = bits(word, 19, 16) << 12 | bits(word, 11, 0);
    if (word >> 20 == 0xe30) /* movw */
        return load(to, half);
    if (word >> 20 == 0xe34) /* movt */
        return modify(to, to, (values[to] & 0xffff) | half << 16);
    if ((word & 0xffffffd0) == 0xe12fff10) /* bx, blx */
        return branch(bits(word, 3, 0), values[bits(word, 3, 0)] & ~UINT64_C(1));
    return (struct step){STEP_UNKNOWN};
}

static struct step riscv_step(uint32_t word, uint64_t address, const uint64_t *values)
{
    unsigned from = bits(word, 19, 15);
    if (bits(word, 6, 0) == 0x17 && bits(word, 11, 7)) /* auipc */
        return load(bits(word, 11, 7), address + sign_extended(word & 0xfffff000, 32));
    if ((word & 0x707f) == 0x67) /* jalr */
        return branch(from, values[from] + sign_extended(word >> 20, 12));
    return (struct step){STEP_UNKNOWN};
}

static struct step powerpc_step(uint32_t word, const uint64_t *values)
{
    unsigned first = bits(word, 25, 21);
    unsigned second = bits(word, 20, 16);
    unsigned opcode = word >> 26;
    unsigned shift = opcode & 1 ? 16 : 0;
    if (word == 0x60000000)
        return (struct step){STEP_NOTHING};
    if ((opcode == 14 || opcode == 15) && !second) /* li, lis */
        return load(first, sign_extended(word, 16) << shift);
    if (opcode == 24 || opcode == 25) /* ori, oris */
        return modify(second, first, values[first] | (uint64_t)bits(word, 15, 0) << shift);
    if ((word & 0xfc00ffff) == 0x780007c6) /* sldi by 32 */
        return modify(second, first, values[first] << 32);
    if ((word & 0xfc1fffff) == 0x7c0903a6) /* mtctr */
        return modify(POWERPC_COUNT_REGISTER, first, values[first]);
    if ((word & ~1U) == 0x4e800420) /* bctr, bctrl */
        return branch(POWERPC_COUNT_REGISTER, values[POWERPC_COUNT_REGISTER]);
    return (struct step){STEP_UNKNOWN};
}

static struct step step_of(const struct code *code, const uint64_t *values)
{
    struct reader reader = instruction_reader(code);
    uint32_t word = read_u32(&reader);
    switch (code->bytes.size != 4 || code->is_thumb ? EM_NONE : code->arch->elf_machine) {
    case EM_AARCH64:
        return arm64_step(word, values);
    case EM_ARM:
        return arm_step(word, values);
    case EM_RISCV:
        return riscv_step(word, code->address, values);
    case EM_PPC64:
        return powerpc_step(word, values);
    default:
        return (struct step){STEP_UNKNOWN};
    }
}

bool follow_computed_branch(struct known_registers *registers, const struct code *code,
                            uint64_t *target)
{
    struct step step = step_of(code, registers->values);
    bool source_known = registers->known >> step.source & 1;
    if (step.kind == STEP_LOAD || (step.kind == STEP_MODIFY && source_known)) {
        registers->known |= UINT64_C(1) << step.destination;
        registers->values[step.destination] = step.value;
    } else if (step.kind != STEP_NOTHING) {
        registers->known = 0;
    }
    *target = step.value;
    return step.kind == STEP_BRANCH && source_known;
}
