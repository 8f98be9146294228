/*
 * Naming and counting are lookups all over a heap of tens of megabytes. In small pages, a third of
 * a run goes to page faults and TLB misses, so the heap is one range that asks for huge pages.
 */
#include "cli/heap.h"

#include "base/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20,
    RESERVED = 512 << 20,       /* addresses only; beyond them the heap grows as usual */
    LARGEST_IN_HEAP = 32 << 20, /* the most that malloc accepts */
};

static char *heap_start;
static size_t page_count;
static atomic_size_t first_untouched = 2; /* a short run needs no more pages */

/*
 * malloc() would first touch a page under its lock, and hold up every thread while two megabytes
 * are cleared. So whoever comes near the next page touches it beforehand.
 */
static void touch_ahead(uintptr_t block_end)
{
    size_t page = (block_end + HUGE_PAGE / 2 - (uintptr_t)heap_start) / HUGE_PAGE;
    size_t untouched = atomic_load_explicit(&first_untouched, memory_order_relaxed);
    if (page < untouched || page >= page_count ||
        !atomic_compare_exchange_strong(&first_untouched, &untouched, page + 1))
        return;
    /* A write that changes nothing, even if another thread has come to use the byte. */
    atomic_fetch_add((volatile atomic_char *)(heap_start + page * HUGE_PAGE), 0);
}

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
    mallopt(M_TRIM_THRESHOLD, -1); /* never, so that touch_ahead() stays within the heap */

    char *before = sbrk(0);
    mallopt(M_TOP_PAD, RESERVED);
    void *volatile forces_growth = malloc(HUGE_PAGE);
    mallopt(M_TOP_PAD, HUGE_PAGE);
    char *start = before + -(uintptr_t)before % HUGE_PAGE;
    char *end = sbrk(0);
    if (end > start && !madvise(start, (size_t)(end - start), MADV_HUGEPAGE)) {
        heap_start = start;
        page_count = (size_t)(end - start) / HUGE_PAGE;
        memory_observe(touch_ahead);
    }
    free(forces_growth);
}
