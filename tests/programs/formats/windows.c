/* A DLL. `hidden` follows an exported leaf, to which only its code gives an end. */
volatile int sum;

__declspec(dllexport) void leaf(int count)
{
    while (count--)
        sum += count;
}

static __attribute__((noinline)) int hidden(int value)
{
    return sum * value; /* in_hidden */
}

__declspec(dllexport) int caller(int value)
{
    return hidden(value) + hidden(sum);
}
