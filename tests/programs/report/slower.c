/* Three functions that take turns. ROUNDS sets how much work the second has. */
#ifndef ROUNDS
#define ROUNDS 1
#endif

static volatile unsigned sink;

#define WORKER(name, steps) \
    static __attribute__((noinline)) void name(void) \
    { \
        for (unsigned i = 0; i < (steps); i++) \
            sink = sink * 3 + __LINE__; \
    }

WORKER(parse, 30000)
WORKER(check, 10000 * ROUNDS)
WORKER(print, 20000)

int main(void)
{
    for (int i = 0; i < 600; i++) {
        parse();
        check();
        print();
    }
    return 0;
}
