/* The socket filter of the shipped recording: a program with one subprogram. */
#define SEC(name) __attribute__((section(name), used))

/* The start of the kernel's struct __sk_buff. */
struct packet {
    unsigned length;
};

static __attribute__((noinline)) unsigned flow_hash(unsigned x)
{
#pragma nounroll
    for (int i = 0; i < 40; i++)
        x = (x ^ x >> 7) * 40503 + 1;
    return x;
}

SEC("socket") int pick_queue(struct packet *packet)
{
    unsigned x = packet->length;
#pragma nounroll
    for (int i = 0; i < 20; i++)
        x += flow_hash(x);
    return (int)(x & 7);
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
