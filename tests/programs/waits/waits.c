/*
 * Waits of known lengths. It prints what it measured, in nanoseconds.
 *
 *     waits db        one long wait in slow_db, many short ones in quick_poll, and work in compute
 *     waits lock      the thread "waiter" waits in take_lock until "holder" reaches release_lock
 *     waits pipe N    two threads pass a byte to and fro N times
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))

enum { MILLISECOND = 1000000 };

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000LL * MILLISECOND + time.tv_nsec;
}

/* With a frame of its own, so that its caller is in a chain of frame pointers. */
static KEPT long long nap(long milliseconds)
{
    long long start = now();
    nanosleep(&(struct timespec){0, milliseconds * MILLISECOND}, NULL);
    return now() - start;
}

static KEPT void slow_db(void)
{
    long long length = nap(800);
    printf("slow_db %lld\n", length);
    fflush(stdout);
}

static KEPT void quick_poll(void)
{
    long long length = 0;
    for (int i = 0; i < 40; i++)
        length += nap(1);
    printf("quick_poll %lld\n", length);
    fflush(stdout);
}

static KEPT void compute(void)
{
    for (volatile int i = 0; i < 30000000; i++)
        continue;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static KEPT void *take_lock(void *unused)
{
    pthread_setname_np(pthread_self(), "waiter");
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

static KEPT int release_lock(void)
{
    return pthread_mutex_unlock(&lock) != 0;
}

static int contend(void)
{
    pthread_t waiter;
    pthread_setname_np(pthread_self(), "holder");
    pthread_mutex_lock(&lock);
    pthread_create(&waiter, NULL, take_lock, NULL);
    nap(300);
    return release_lock() || pthread_join(waiter, NULL);
}

static int there[2], back[2];

static void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        continue;
    return unused;
}

static int pass_bytes(long count)
{
    pthread_t other;
    if (pipe(there) || pipe(back) || pthread_create(&other, NULL, echo, NULL))
        return 1;
    for (char byte = 0; count--;)
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            return 1;
    close(there[1]);
    return pthread_join(other, NULL);
}

int main(int count, char **words)
{
    if (count == 2 && !strcmp(words[1], "lock"))
        return contend();
    if (count == 3 && !strcmp(words[1], "pipe"))
        return pass_bytes(strtol(words[2], NULL, 10));
    long long start = now();
    slow_db();
    compute();
    quick_poll();
    printf("run %lld\n", now() - start);
    return 0;
}
