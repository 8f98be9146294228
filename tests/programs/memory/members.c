/* Prints addresses, each with the name that it should get. It is C and C++ alike. */
#include <stdio.h>

typedef struct {
    char tag;
    short grid[3][4];
    struct {
        int x;
        const char *label;
    } points[2];
    struct {
        long inner;
    };
    union {
        int whole;
        char bytes[12];
    } either;
    unsigned low : 3, high : 5;
} shape;

shape shapes[5];
static volatile double ratio = 1;
const int primes[] = {2, 3, 5, 7};

#ifdef __cplusplus
struct empty {
};
struct base : empty {
    int first;
};
namespace zoo
{
struct derived : base {
    static int population;
    int second;
} animal;
int derived::population;
} // namespace zoo
#endif

static void expect(const volatile void *base, int offset, const char *name)
{
    printf("%p %s\n", (const void *)((const volatile char *)base + offset), name);
}

#define EXPECT(member) expect(&(member), 0, #member)

int main(void)
{
    EXPECT(shapes[0].tag);
    EXPECT(shapes[4].grid[2][1]);
    EXPECT(shapes[1].points[1].label);
    EXPECT(shapes[2].inner);
    EXPECT(shapes[2].either.bytes[9]);
    EXPECT(ratio);
    EXPECT(primes[3]);
    expect(&ratio, 4, "ratio+0x4");
    expect(&shapes[3].tag, 1, "shapes[3]+0x1");
    expect(&shapes[3].either, 2, "shapes[3].either+0x2");
    expect(&shapes[3].either, 12, "shapes[3]+0x54");
#ifdef __cplusplus
    EXPECT(zoo::animal.first);
    EXPECT(zoo::animal.second);
    EXPECT(zoo::derived::population);
#endif
    return 0;
}
