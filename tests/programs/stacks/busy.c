/*
 * main > descend > ... > spin, for tests of remedies. DEPTH and ROOM set how many frames there are,
 * and their size; a large STRIDE leaves pages of them untouched.
 * With ON_OTHER_STACK, spin is called by a signal handler on a stack of its own.
 */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef DEPTH
#define DEPTH 1
#endif
#ifndef STRIDE
#define STRIDE 1024
#endif
#ifndef ROOM
#define ROOM 16
#endif

static volatile unsigned long sink;

/* It never returns, so its code does not show where its caller is. */
__attribute__((noinline)) void spin(int number)
{
    volatile char room[64];
    for (unsigned long i = 0; i < 20000000; i++)
        sink += i;
    room[number] = 0;
    _exit(room[number]);
}

static void (*volatile next)(int) = spin;

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) int descend(int depth)
{
    volatile char room[ROOM];
    for (int i = 0; i < ROOM; i += STRIDE)
        room[i] = 0;
    if (depth)
        return descend(depth - 1) + room[0];
#ifdef ON_OTHER_STACK
    enum { SIZE = 65536 };
    sigaltstack(&(stack_t){.ss_sp = malloc(SIZE), .ss_size = SIZE}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = next, .sa_flags = SA_ONSTACK}, NULL);
    kill(getpid(), SIGUSR1);
#else
    next(0);
#endif
    return room[0];
}

int main(void)
{
    return descend(DEPTH) + 1;
}
