#include "base/array.h"

#include <string.h>

void *array_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    size_t larger = MAX(MAX(needed, *capacity * 2), 4);
    items = memory_resize(items, larger, size);
    *capacity = larger;
    return items;
}

void *array_grow_zeroed(void *items, size_t *count, size_t *capacity, size_t needed, size_t size)
{
    if (needed > *capacity)
        items = array_grow(items, capacity, needed, size);
    memset((char *)items + *count * size, 0, (needed - *count) * size);
    *count = needed;
    return items;
}
