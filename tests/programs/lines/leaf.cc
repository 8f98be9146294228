#include "shapes.h"

volatile unsigned long sink;

/* --gc-sections drops this, and its DWARF then claims the first pages of the file. */
unsigned long discarded(unsigned long rounds)
{
#ifdef LARGE
    __asm__ volatile(".fill 2048, 4, 0");
#endif
    return shapes::mixer<3>().run(rounds) + shapes::in_both(rounds);
}

OUT_OF_LINE unsigned long leaf(unsigned long rounds)
{
    return shapes::mixer<31>().run(rounds) + shapes::in_both(1);
}
