#include "base/notes.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

void notes_add(struct notes *notes, const char *format, ...)
{
    if (!notes)
        return;
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    LOCKED(&notes->lock);
    uint64_t hash = hash_string(line);
    if (table_get(&notes->seen, hash))
        return;
    char *kept = printable_copy(&notes->arena, line, strlen(line));
    table_add(&notes->seen, hash, kept);
    array_push(&notes->lines, kept);
}

static int compare_lines(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void notes_sort(struct notes *notes)
{
    array_sort(&notes->lines, compare_lines);
}

void notes_free(struct notes *notes)
{
    array_free(&notes->lines);
    table_free(&notes->seen);
    arena_free(&notes->arena);
}
