/* Ordinary work in the C library, with callbacks, recursion and a longjmp, for a log to follow. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_SIZE = 24 };

static jmp_buf escape;

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

static __attribute__((noinline)) void descend(int depth)
{
    if (!depth)
        longjmp(escape, 1);
    if (depth > 0)
        descend(depth - 1);
    puts("unreached");
}

int main(int count, char **arguments)
{
    size_t total = count > 1 ? strtoul(arguments[1], NULL, 10) : 40;
    char *words = calloc(total, WORD_SIZE);
    if (!words)
        return 1;
    for (unsigned i = 0; i < total; i++)
        snprintf(words + (size_t)i * WORD_SIZE, WORD_SIZE, "%x-%u", i * 2654435761U, i);
    qsort(words, total, WORD_SIZE, compare);
    puts(words);
    free(words);
    if (!setjmp(escape))
        descend(100);
    return 0;
}
