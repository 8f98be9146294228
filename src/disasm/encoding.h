/*
 * What is read from an instruction's own bits. Disassemblers print branch targets in many ways,
 * some of them relative, and differently in each version; the encodings do not change.
 */
#pragma once

#include "disasm/disasm.h"

/* Sets the kind, target and reference of a decoded instruction whose length and text are known. */
void find_target(const struct code *code, struct instruction *instruction);

/* The order of the bytes in an instruction, which need not be that of the data. */
bool instructions_are_big_endian(const struct code *code);
/* A reader of the instruction, in that order. */
struct reader instruction_reader(const struct code *code);
/* The length that the first bits announce, or else the least that an instruction can have. */
size_t announced_length(const struct code *code);
/* How many legacy prefixes an x86 instruction starts with. */
size_t x86_prefix_count(struct span bytes);

/* Bits `high` down to `low`, as architecture manuals number them. */
static inline uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & (UINT32_MAX >> (31 - high + low));
}

/* The low `width` bits as a signed number, in two's complement. */
static inline uint64_t sign_extended(uint64_t value, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}
