#include "calls.h"

static inline __attribute__((always_inline)) unsigned long second_middle(unsigned long rounds)
{
    return first_leaf(rounds) + 3;
}

unsigned long second_outer(unsigned long rounds)
{
    return second_middle(rounds) * 5;
}
