/* Starts fetching memory that will be needed soon. Any address will do, even NULL. */
#pragma once

enum { CACHE_LINE = 64 };

static inline void prefetch(const void *address)
{
    __builtin_prefetch(address);
    /* gcc takes a function that only prefetches for one without effect, and drops its calls. */
    __asm__ volatile("");
}
