/*
 * A known chain, in which each function has a different kind of frame:
 *     main > outer > middle > leaf > mix (inlined)
 * With SIGNAL, middle also calls interrupt, whose signal goes to handler > leaf.
 * It runs on start.S, or with a C library, where it takes long enough to be sampled.
 */
#define KEEP __attribute__((noinline))

#if __STDC_HOSTED__
#include <signal.h>
#define ROUNDS 10000000
#define ON_SIGNAL(function) signal(SIGUSR1, function)
#define SEND_SIGNAL() raise(SIGUSR1)
#else
void catch_signal(void (*function)(int));
void send_signal(void);
#define ROUNDS 1
#define ON_SIGNAL(function) catch_signal(function)
#define SEND_SIGNAL() send_signal()
#endif

static volatile unsigned rounds = ROUNDS;
static volatile unsigned sink = 5;

static inline __attribute__((always_inline)) unsigned mix(unsigned x)
{
    return (x ^ x >> 7) * 2654435761U + 1;
}

KEEP unsigned leaf(unsigned x)
{
    for (unsigned i = 0; i < rounds; i++)
        x = mix(x);
    return x;
}

#ifdef SIGNAL
KEEP void handler(int number)
{
    sink = leaf((unsigned)number);
}

KEEP unsigned interrupt(void)
{
    ON_SIGNAL(handler);
    SEND_SIGNAL();
    return sink;
}
#endif

/* Keeps values in registers across calls. Its section can be linked far from the others. */
KEEP __attribute__((section(".apart"))) unsigned middle(volatile unsigned *values)
{
    unsigned first = leaf(values[0]);
    unsigned second = leaf(sink);
#ifdef SIGNAL
    second += interrupt();
#endif
    return first * second + values[0];
}

/* The size of its frame is only known at run time. */
KEEP unsigned outer(unsigned count)
{
    volatile unsigned values[count];
    values[0] = count;
    return middle(values) + values[0];
}

int main(void)
{
    sink = outer(sink);
    return 0;
}
