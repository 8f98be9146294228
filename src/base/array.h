/* A growing array of any type. Zeroed memory is an empty array. Macros take its address. */
#pragma once

#include "base/memory.h"
#include "base/prefetch.h"

#include <stdint.h>

#define ARRAY(type) \
    struct { \
        type *items; \
        size_t count; \
        size_t capacity; \
    }

typedef ARRAY(const char *) string_list;

/* Returns storage for at least `needed` items; the new part is not initialised. */
NEVER_NULL void *array_grow(void *items, size_t *capacity, size_t needed, size_t size);
NEVER_NULL void *array_grow_zeroed(void *items, size_t *count, size_t *capacity, size_t needed,
                                   size_t size);

#define array_reserve(array, needed) \
    ((void)((needed) > (array)->capacity && \
            ((array)->items = \
                 array_grow((array)->items, &(array)->capacity, needed, sizeof *(array)->items))))

/* Variadic, so that the item may be a compound literal. */
#define array_push(array, ...) \
    (array_reserve(array, (array)->count + 1), (array)->items[(array)->count] = (__VA_ARGS__), \
     (void)(array)->count++)

/* The address of item `index`, after extending the array with zeroed items to reach it. */
#define array_at(array, index) \
    ((void)((size_t)(index) >= (array)->count && \
            ((array)->items = \
                 array_grow_zeroed((array)->items, &(array)->count, &(array)->capacity, \
                                   (size_t)(index) + 1, sizeof *(array)->items))), \
     &(array)->items[index])

#define array_sort(array, compare) \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) \
                        : (void)0)

#define array_free(array) \
    (free((void *)(array)->items), (array)->items = NULL, \
     (void)((array)->count = (array)->capacity = 0))

/* Frees a local array at the end of its scope, which works because `items` comes first. */
#define AUTO_ARRAY AUTO_FREE

/* Declares `item`, a pointer to each item in turn. */
#define array_each(item, array) \
    for (__typeof__(&*(array)->items) item = (array)->items; \
         item && item < (array)->items + (array)->count; item++)

/* The item `distance` after `item`, or `item` itself near the end: for prefetching. */
#define array_ahead(array, item, distance) \
    ((array)->items + (array)->count - (item) > (distance) ? (item) + (distance) : (item))

/* How many items have a uint64_t `field` of at most `key`; the items are sorted by that field. */
#define count_up_to(items, count, field, key) \
    array_count_up_to(items, count, sizeof *(items), offsetof(__typeof__(*(items)), field), key)

static inline size_t array_count_up_to(const void *items, size_t count, size_t size, size_t offset,
                                       uint64_t key)
{
    if (!count)
        return 0;
    const char *keys = (const char *)items + offset;
    size_t low = 0;
    /* No branch depends on a key, since none could be predicted. */
    for (size_t half; (half = count / 2); count -= half) {
        prefetch(keys + (low + half / 2) * size);
        prefetch(keys + (low + half + half / 2) * size);
        low += *(const uint64_t *)(const void *)(keys + (low + half) * size) <= key ? half : 0;
    }
    return low + (*(const uint64_t *)(const void *)(keys + low * size) <= key);
}
