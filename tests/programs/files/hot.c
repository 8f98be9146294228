/* Builds that differ only in -DHOT=NAME have the same layout: the worst case for wrong names. */
#ifndef HOT
#define HOT hot
#endif

volatile unsigned long sink;

static inline __attribute__((always_inline)) void churn(unsigned long round)
{
    sink += round * 40503;
}

static __attribute__((noinline)) void HOT(void)
{
    for (unsigned long round = 0; round < 60000000; round++)
        churn(round);
}

int main(void)
{
    HOT();
    return 0;
}
