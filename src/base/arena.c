#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_BLOCK = 256, LARGEST_BLOCK = 256 << 10 };

struct arena_block {
    struct arena_block *older;
    _Alignas(ARENA_ALIGNMENT) char bytes[];
};

static char *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = memory_new(1, sizeof *block + size);
    block->older = arena->blocks;
    arena->blocks = block;
    arena->size += size;
    return block->bytes;
}

void *arena_grow(struct arena *arena, size_t size)
{
    /* What a block leaves unused is paid for too, when the system clears it. */
    size_t block_size =
        MIN(arena->size / 4 + FIRST_BLOCK, LARGEST_BLOCK) & -(size_t)ARENA_ALIGNMENT;
    if (size > block_size / 2)
        return add_block(arena, size);
    char *bytes = add_block(arena, block_size);
    arena->next = bytes + size;
    arena->left = block_size - size;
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
