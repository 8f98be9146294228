/* Two threads would each call one of the first two functions. It needs no C library. */
struct counter {
    long hits;
    long misses;
};

__attribute__((aligned(64))) volatile struct counter counters[8];
__attribute__((aligned(64))) volatile long total = 1;

void count_hit(void);
void count_miss(void);
void add_up(void);

void count_hit(void)
{
    counters[3].hits++;
}

void count_miss(void)
{
    counters[3].misses++;
}

void add_up(void)
{
    total++;
}
