int puts(const char *text);

volatile int sum;

static __attribute__((noinline)) void hidden(int count)
{
    while (count--)
        sum += count;
}

int greet(int count)
{
    hidden(count);
    return puts("hello") + 1;
}
