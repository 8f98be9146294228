/* With second.c, the calls are: first_entry, second_outer, second_middle, first_leaf, first_mix. */
#include "calls.h"

static inline __attribute__((always_inline)) unsigned long first_mix(unsigned long rounds)
{
    unsigned long sum = 1;
    while (rounds--)
        sum = sum * 31 + (sum >> 7);
    return sum;
}

/* A section of its own, which a loader places apart from .text. */
__attribute__((noinline, section(".text.leaf"))) unsigned long first_leaf(unsigned long rounds)
{
    return first_mix(rounds) + 1;
}

unsigned long first_entry(unsigned long rounds)
{
    return second_outer(rounds) + 2;
}
