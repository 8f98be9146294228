/* Functions for recordings made by the writer. It is linked without libc, and never runs. */
#ifndef PADDING
#define PADDING 0
#endif

#define KEPT __attribute__((noinline))

static volatile int sink;

/* Another size moves every function that follows, as a rebuild does. */
KEPT void padding(void)
{
    __asm__ volatile(".fill %c0, 1, 0" : : "i"(PADDING));
}

static inline __attribute__((always_inline)) void mix(void)
{
    __asm__ volatile(".globl in_mix\nin_mix: nop");
}

KEPT void hash(void)
{
    sink = 1;
    mix();
    sink = 2;
}

KEPT void lookup(void)
{
    hash();
    sink = 3;
}

KEPT void store(void)
{
    hash();
    sink = 4;
}

KEPT void serve(void)
{
    lookup();
    store();
    sink = 5;
}
