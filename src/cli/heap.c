/*
 * Naming and counting are lookups all over a heap of tens of megabytes. In small pages, a third of
 * a run goes to page faults and TLB misses, so the heap is one range that asks for huge pages.
 */
#include "cli/heap.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20,
    RESERVED = 512 << 20,       /* addresses only; beyond them the heap grows as usual */
    LARGEST_IN_HEAP = 32 << 20, /* the most that malloc accepts */
};

static bool is_memory_limited(void)
{
    struct rlimit data, addresses;
    return getrlimit(RLIMIT_DATA, &data) || data.rlim_cur != RLIM_INFINITY ||
           getrlimit(RLIMIT_AS, &addresses) || addresses.rlim_cur != RLIM_INFINITY;
}

void heap_use_huge_pages(void)
{
    if (sizeof(void *) < 8 || is_memory_limited())
        return;
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    mallopt(M_TRIM_THRESHOLD, -1); /* never */

    char *before = sbrk(0);
    mallopt(M_TOP_PAD, RESERVED);
    void *volatile forces_growth = malloc(HUGE_PAGE);
    mallopt(M_TOP_PAD, HUGE_PAGE);
    char *start = before + -(uintptr_t)before % HUGE_PAGE;
    char *end = sbrk(0);
    if (end > start)
        madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
    free(forces_growth);
}
