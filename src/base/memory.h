/*
 * Allocation that does not return NULL. When memory runs out, control leaves for the innermost
 * memory_guard() of the thread, with the thread's locks released. Every entry into the library and
 * every thread has a guard. What was being built may then leak, and may only be destroyed.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for comparison functions. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed; release with free(). */
NEVER_NULL void *memory_new(size_t count, size_t size);
#define NEW(type) ((type *)memory_new(1, sizeof(type)))
/* For what one thread keeps writing to: it shares no cache line with what another reads. */
NEVER_NULL void *memory_new_apart(size_t size);
#define NEW_APART(type) ((type *)memory_new_apart(sizeof(type)))
NEVER_NULL void *memory_resize(void *block, size_t count, size_t size);
NEVER_NULL char *memory_string(const char *string);
NEVER_NULL PRINTF_LIKE(1) char *memory_format(const char *format, ...);
/* For what another library allocated. */
NEVER_NULL void *memory_check(void *block);
_Noreturn void memory_exhausted(void);

/* Returns what `work` returns, or false with an error if memory ran out. */
bool memory_guard(bool (*work)(void *context, struct error *error), void *context,
                  struct error *error);

static inline void memory_free_variable(void *variable)
{
    free(*(void **)variable);
}

/* Scope cleanup: `AUTO_FREE char *path = memory_format(...)`. */
#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(memory_free_variable)
