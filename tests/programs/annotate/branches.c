/* A function with loops, constants, and calls within and beyond its object. */
extern unsigned elsewhere(unsigned value);

static __attribute__((noinline)) unsigned nearby(unsigned value)
{
    return value * 0x9e3779b9U;
}

__attribute__((noinline)) unsigned exported(unsigned value)
{
    return value ^ value >> 7;
}

unsigned busy(unsigned rounds)
{
    unsigned sum = 0x12345678;
    for (unsigned i = 0; i < rounds; i++) {
        if (sum & 4)
            sum = nearby(sum);
        else if (sum & 16)
            sum += exported(i);
        else
            sum -= elsewhere(sum);
        while (sum % 7 == 3)
            sum = sum * 40503 + 1;
    }
    return sum;
}
