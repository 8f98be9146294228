/* With -DHOT=alpha or -DHOT=beta: programs of about one size, whose code differs. */
#define alpha_STEP sink = sink * 0x123456789abcdefUL + 0x7654321012345UL;
#define beta_STEP \
    sink += round; \
    sink ^= sink >> 3;
#define PASTE(name, suffix) name##suffix
#define STEP_OF(name) PASTE(name, _STEP)
#define FOUR(code) code code code code

static volatile unsigned long sink;

void HOT(unsigned long rounds);

__attribute__((noinline)) static void callee(void)
{
    sink++;
}

__attribute__((noinline)) void HOT(unsigned long rounds)
{
    for (unsigned long round = 0; round < rounds; round++) {
        FOUR(FOUR(STEP_OF(HOT)) callee();)
        FOUR(STEP_OF(HOT) callee();)
    }
}

int main(void)
{
    HOT(4000000);
    return 0;
}
