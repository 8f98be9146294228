#include "base/memory.h"

#include "base/lock.h"
#include "base/prefetch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct guard {
    jmp_buf exit;
    const struct lock *held_outside;
    struct error *error;
};

static _Thread_local struct guard *innermost_guard;

void memory_exhausted(void)
{
    if (!innermost_guard)
        abort();
    error_set(innermost_guard->error, ERROR_FAILURE,
              "out of memory; free some, or try fewer --jobs");
    lock_drop_since(innermost_guard->held_outside);
    longjmp(innermost_guard->exit, 1);
}

bool memory_guard(bool (*work)(void *context, struct error *error), void *context,
                  struct error *error)
{
    struct guard guard = {.held_outside = lock_last_taken(), .error = error};
    struct guard *outer = innermost_guard;
    volatile bool succeeded = false;

    innermost_guard = &guard;
    if (!setjmp(guard.exit))
        succeeded = work(context, error);
    innermost_guard = outer;
    return succeeded;
}

void *memory_check(void *block)
{
    if (!block)
        memory_exhausted();
    return block;
}

void *memory_new(size_t count, size_t size)
{
    return memory_check(calloc(count ? count : 1, size ? size : 1));
}

void *memory_new_apart(size_t size)
{
    /* Processors fetch lines in pairs. */
    size_t unit = 2 * (size_t)CACHE_LINE;
    size = (size + unit - 1) / unit * unit;
    return memset(memory_check(aligned_alloc(unit, size)), 0, size);
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return memory_check(reallocarray(block, count ? count : 1, size ? size : 1));
}

char *memory_string(const char *string)
{
    return memory_check(strdup(string));
}

char *memory_format(const char *format, ...)
{
    char *string = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return memory_check(length < 0 ? NULL : string);
}
