/* Many small allocations with one lifetime. Zeroed memory is an empty arena. Not thread-safe. */
#pragma once

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t size; /* of all its blocks */
};

enum { ARENA_ALIGNMENT = 8 };

/* Only for arena_new(), when the block at hand is too small. */
NEVER_NULL void *arena_grow(struct arena *arena, size_t size);

/* Zeroed and aligned. */
static inline NEVER_NULL void *arena_new(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        memory_exhausted();
    total = (MAX(total, 1) + ARENA_ALIGNMENT - 1) & -(size_t)ARENA_ALIGNMENT;
    if (total > arena->left)
        return arena_grow(arena, total);
    char *bytes = arena->next;
    arena->next += total;
    arena->left -= total;
    return bytes;
}

#define ARENA_NEW(arena, type) ((type *)arena_new(arena, 1, sizeof(type)))
#define ARENA_CLONE(arena, item) memcpy(arena_new(arena, 1, sizeof *(item)), item, sizeof *(item))
/* A NUL follows the copy, so this also makes a string of counted text. */
NEVER_NULL void *arena_copy(struct arena *arena, const void *bytes, size_t size);
NEVER_NULL char *arena_string(struct arena *arena, const char *string);
NEVER_NULL PRINTF_LIKE(2) char *arena_format(struct arena *arena, const char *format, ...);
void arena_free(struct arena *arena);
