/* "%16x", eight digits at a time: `script` prints one for every frame. */
#pragma once

#include "base/text.h"

enum { ADDRESS_WIDTH = 16 };

/* The first `blanks` digits, which are zeros, become spaces. */
static inline void write_eight_digits(char *room, uint32_t value, unsigned blanks)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t digits = value;
    digits = (digits | digits << 16) & 0x0000ffff0000ffff;
    digits = (digits | digits << 8) & 0x00ff00ff00ff00ff;
    digits = (digits | digits << 4) & 0x0f * ones;
    uint64_t letters = (digits + 6 * ones) >> 4 & ones;
    digits += '0' * ones + ('a' - '0' - 10) * letters;
    uint64_t blanked = blanks >= 8 ? UINT64_MAX : ~(UINT64_MAX >> 8 * blanks);
    digits = htobe64(digits ^ (blanked & ('0' ^ ' ') * ones));
    memcpy(room, &digits, sizeof digits);
}

static inline void write_address(char *room, uint64_t address)
{
    unsigned blanks = (unsigned)__builtin_clzll(address | 1) / 4;
    write_eight_digits(room, (uint32_t)(address >> 32), blanks);
    write_eight_digits(room + 8, (uint32_t)address, blanks > 8 ? blanks - 8 : 0);
}

static inline void add_address(struct text *out, uint64_t address)
{
    write_address(text_room(out, ADDRESS_WIDTH), address);
    out->size += ADDRESS_WIDTH;
}
