#include "base/sort.h"

#include "base/memory.h"
#include "base/workers.h"

#include <stdatomic.h>
#include <string.h>

enum { FEW_ITEMS = 48, DIGIT_BITS = 8, RADIX = 1 << DIGIT_BITS };

static void sort_by_insertion(struct keyed *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct keyed moved = items[i];
        size_t at = i;
        for (; at && items[at - 1].key > moved.key; at--)
            items[at] = items[at - 1];
        items[at] = moved;
    }
}

static void deal_by_digit(const struct keyed *from, struct keyed *to, size_t count, unsigned shift)
{
    size_t starts[RADIX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % RADIX + 1]++;
    for (size_t digit = 1; digit < RADIX; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % RADIX]++] = from[i];
}

void sort_by_key(struct keyed *items, size_t count)
{
    if (count <= FEW_ITEMS) {
        sort_by_insertion(items, count);
        return;
    }
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= items[i].key ^ items[0].key;
        sorted &= items[i - 1].key <= items[i].key;
    }
    if (sorted)
        return;
    AUTO_FREE struct keyed *spare = memory_resize(NULL, count, sizeof *spare);
    struct keyed *current = items;
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        struct keyed *next = current == items ? spare : items;
        deal_by_digit(current, next, count, shift);
        current = next;
        varying &= ~((uint64_t)(RADIX - 1) << shift);
    }
    if (current != items)
        memcpy(items, current, count * sizeof *items);
}

struct halves {
    void **items[2];
    size_t counts[2];
    int (*compare)(const void *, const void *);
    unsigned threads; /* for each */
    atomic_size_t next;
};

static bool sort_halves(void *context, size_t member, struct error *error)
{
    (void)member;
    (void)error;
    struct halves *halves = context;
    for (size_t i; (i = halves->next++) < 2;)
        sort_pointers(halves->items[i], halves->counts[i], halves->compare, halves->threads);
    return true;
}

void sort_pointers(void **items, size_t count, int (*compare)(const void *, const void *),
                   unsigned threads)
{
    enum { FEWEST_FOR_THREADS = 4096 };
    if (threads < 2 || count < FEWEST_FOR_THREADS) {
        if (count > 1)
            qsort((void *)items, count, sizeof *items, compare);
        return;
    }
    size_t half = count / 2;
    struct halves halves = {{items, items + half}, {half, count - half}, compare, threads / 2};
    if (!team_run(&(struct team){sort_halves, .context = &halves}, 2, NULL))
        memory_exhausted();
    AUTO_FREE void **first = memory_resize(NULL, half, sizeof *first);
    memcpy((void *)first, (void *)items, half * sizeof *first);
    for (size_t a = 0, b = half; a < half;) {
        void **to = &items[a + b - half];
        *to = b < count && compare(&items[b], &first[a]) < 0 ? items[b++] : first[a++];
    }
}
