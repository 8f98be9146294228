/* As distinct.c, after a start that all builds share. Usage: phases MILLISECONDS ROUNDS */
#include <stdlib.h>
#include <time.h>

static volatile unsigned long counter;

__attribute__((noinline)) static void shared(long milliseconds)
{
    while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
        for (int i = 0; i < 1000000; i++) {
            counter += 3;
            counter ^= 5;
            counter -= 7;
            counter |= 9;
        }
    }
}

void HOT(unsigned long rounds);

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    shared(strtol(arguments[1], NULL, 10));
    HOT(strtoul(arguments[2], NULL, 10));
    return 0;
}
