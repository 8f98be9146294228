/* Touches pages of an array, the heap, a mapping and the stack, each for the first time. */
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 65536, PAGES = 24 };

static volatile struct {
    char unused[PAGE - 1];
    char mark;
} touched[PAGES];

static void touch(volatile char *memory, int pages)
{
    for (int i = pages; i--;)
        memory[(long)i * PAGE] = 1;
}

int main(void)
{
    char stack[8 * PAGE];
    for (int i = 0; i < PAGES; i++)
        touched[i].mark = 1;
    touch(stack, 8);
    touch(mmap(NULL, 8L * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8);
    void *volatile blocks[8];
    for (int i = 0; i < 8; i++)
        blocks[i] = malloc(PAGE);
    for (int i = 0; i < 8; i++)
        free(blocks[i]);
    return 0;
}
