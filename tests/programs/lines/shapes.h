/* Inlined C++ that two units share, which gives dwz and the linker something to merge. */
#pragma once

#define INLINED inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))

extern volatile unsigned long sink;

namespace shapes
{
template <int Factor> struct mixer {
    unsigned long state = 1;

    INLINED void step()
    {
        state = state * Factor + sink;
    }

    INLINED unsigned long run(unsigned long rounds)
    {
        while (rounds--)
            step();
        return state;
    }
};

template <typename Work> OUT_OF_LINE unsigned long twice(Work work, unsigned long rounds)
{
    return work(rounds) + work(rounds / 2);
}

inline OUT_OF_LINE unsigned long in_both(unsigned long rounds)
{
    return mixer<7>().run(rounds);
}
} // namespace shapes

unsigned long leaf(unsigned long rounds);
