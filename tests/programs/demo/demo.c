/*
 * The program of the shipped recording. It spends its time in its own code, in system calls, in a
 * kernel module and in a BPF program. It is for arm64 and uses no C library.
 */
#include <linux/bpf.h>
#include <linux/if_alg.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

enum { KEY_COUNT = 20000 };

static unsigned keys[KEY_COUNT];
static volatile unsigned long sink;

INLINE long system_call(long number, long first, long second, long third)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
}

INLINE long checked(long result)
{
    if (result < 0)
        system_call(SYS_exit, 1, 0, 0);
    return result;
}

KEEP long milliseconds(void)
{
    struct timespec now = {0, 0};
    system_call(SYS_clock_gettime, CLOCK_MONOTONIC, (long)&now, 0);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

INLINE unsigned scramble(unsigned x)
{
    x ^= x << 13;
    x ^= x >> 17;
    return x ^ x << 5;
}

KEEP void make_keys(unsigned seed)
{
    for (int i = 0; i < KEY_COUNT; i++)
        keys[i] = seed = scramble(seed);
}

INLINE void swap_keys(int a, int b)
{
    unsigned kept = keys[a];
    keys[a] = keys[b];
    keys[b] = kept;
}

KEEP void sift_down(int parent, int count)
{
    for (int child = 2 * parent + 1; child < count; parent = child, child = 2 * parent + 1) {
        child += child + 1 < count && keys[child] < keys[child + 1];
        if (keys[parent] >= keys[child])
            return;
        swap_keys(parent, child);
    }
}

KEEP void sort_keys(void)
{
    for (int i = KEY_COUNT / 2; i >= 0; i--)
        sift_down(i, KEY_COUNT);
    for (int count = KEY_COUNT - 1; count > 0; count--) {
        swap_keys(0, count);
        sift_down(0, count);
    }
}

KEEP int find_key(unsigned key)
{
    int low = 0;
    for (int high = KEY_COUNT; low < high;) {
        int middle = (low + high) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

KEEP void query_index(unsigned seed)
{
    for (int i = 0; i < KEY_COUNT / 2; i++)
        sink += (unsigned)find_key(seed = scramble(seed));
}

KEEP void build_index(long duration)
{
    for (long end = milliseconds() + duration; milliseconds() < end;) {
        make_keys((unsigned)sink | 1);
        sort_keys();
        query_index((unsigned)sink | 1);
    }
}

KEEP void read_random(long duration)
{
    for (long end = milliseconds() + duration; milliseconds() < end;)
        checked(system_call(SYS_getrandom, (long)keys, 4096, 0));
}

/* Whirlpool is in the module wp512. */
KEEP void hash_keys(long duration)
{
    static struct sockaddr_alg address = {AF_ALG, "hash", 0, 0, "wp512"};
    static char digest[64];
    long algorithm = checked(system_call(SYS_socket, AF_ALG, SOCK_SEQPACKET, 0));
    checked(system_call(SYS_bind, algorithm, (long)&address, sizeof address));
    long hash = checked(system_call(SYS_accept, algorithm, 0, 0));
    for (long end = milliseconds() + duration; milliseconds() < end;) {
        checked(system_call(SYS_write, hash, (long)keys, 8192));
        checked(system_call(SYS_read, hash, (long)digest, sizeof digest));
    }
}

/* The guest script has loaded and pinned filter.bpf.c. */
KEEP void filter_packets(long duration)
{
    static union bpf_attr pinned;
    static union bpf_attr run;
    pinned.pathname = (unsigned long)"/sys/fs/bpf/filter";
    long program = checked(system_call(SYS_bpf, BPF_OBJ_GET, (long)&pinned, sizeof pinned));
    for (long end = milliseconds() + duration; milliseconds() < end;) {
        run.test.prog_fd = (unsigned)program;
        run.test.data_in = (unsigned long)keys;
        run.test.data_size_in = 64;
        run.test.repeat = 200;
        checked(system_call(SYS_bpf, BPF_PROG_TEST_RUN, (long)&run, sizeof run));
    }
}

KEEP int main(void)
{
    build_index(1400);
    read_random(400);
    hash_keys(800);
    filter_packets(600);
    return 0;
}

__asm__(".globl _start\n"
        ".type _start, %function\n"
        "_start:\n"
        "    mov x29, 0\n"
        "    bl main\n"
        "    mov x8, 93\n" /* exit */
        "    svc 0\n"
        ".size _start, . - _start\n");
