/*
 * An arm64 program for mkwalk, which follows its branches without computing anything:
 *     clang --target=aarch64-linux-gnu -O1 -nostdlib -static -fuse-ld=lld -Wl,--build-id,-e,serve
 */
#define FUNCTION __attribute__((noinline))

enum { KEY_COUNT = 512, BUCKET_COUNT = 64 };

unsigned keys[KEY_COUNT];
unsigned buckets[BUCKET_COUNT];
volatile unsigned device;

static FUNCTION unsigned mix(unsigned value)
{
    for (unsigned rounds = device; rounds; rounds--)
        value = (value ^ value >> 15) * 0x2c1b3c6dU;
    return value;
}

static FUNCTION unsigned receive(void)
{
    unsigned count = 0;
    while (device && count < KEY_COUNT)
        keys[count++] = mix(device);
    return count;
}

static FUNCTION void insert(unsigned count, unsigned key)
{
    for (; count && keys[count - 1] > key; count--)
        keys[count] = keys[count - 1];
    keys[count] = key;
}

static FUNCTION void sort(unsigned count)
{
    for (unsigned i = 1; i < count; i++)
        insert(i, keys[i]);
}

static FUNCTION unsigned search(unsigned count, unsigned key)
{
    unsigned low = 0;
    while (low < count) {
        unsigned middle = (low + count) / 2;
        if (keys[middle] == key)
            return middle;
        if (keys[middle] < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static FUNCTION void answer(unsigned count)
{
    while (device) {
        unsigned place = search(count, mix(device));
        if (buckets[place % BUCKET_COUNT]++ > count)
            device = mix(place);
    }
}

void serve(void)
{
    for (;;) {
        unsigned count = receive();
        sort(count);
        answer(count);
    }
}
