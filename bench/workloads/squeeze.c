/* What the Intel PT rows trace: formats, sorts and compresses text, with glibc and zlib. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { LINE_COUNT = 1500, LINE_SIZE = 32 };

static char lines[LINE_COUNT][LINE_SIZE];
static unsigned char packed[2 * sizeof lines];

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

int main(void)
{
    for (unsigned i = 0; i < LINE_COUNT; i++)
        snprintf(lines[i], LINE_SIZE, "%08x line %u of text", i * 2654435761U, i);
    qsort(lines, LINE_COUNT, LINE_SIZE, compare);
    uLongf size = sizeof packed, unpacked_size = sizeof lines;
    return compress2(packed, &size, (const Bytef *)lines, sizeof lines, 1) != Z_OK ||
           uncompress((Bytef *)lines, &unpacked_size, packed, size) != Z_OK;
}
