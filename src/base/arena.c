#include "base/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ALIGNMENT = 8, FIRST_BLOCK = 256, LARGEST_BLOCK = 256 << 10 };

struct arena_block {
    struct arena_block *older;
    _Alignas(ALIGNMENT) char bytes[];
};

static char *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = memory_new(1, sizeof *block + size);
    block->older = arena->blocks;
    arena->blocks = block;
    arena->size += size;
    return block->bytes;
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2)
        memory_exhausted();
    total = (MAX(total, 1) + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (total > arena->left) {
        /* What a block leaves unused is paid for too, when the system clears it. */
        size_t block_size = MIN(arena->size / 4 + FIRST_BLOCK, LARGEST_BLOCK) & -(size_t)ALIGNMENT;
        if (total > block_size / 2)
            return add_block(arena, total);
        arena->next = add_block(arena, block_size);
        arena->left = block_size;
    }
    char *bytes = arena->next;
    arena->next += total;
    arena->left -= total;
    return bytes;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_new(arena, size + 1, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(struct arena *arena, const char *string)
{
    return arena_copy(arena, string, strlen(string));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *string = arena_new(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
