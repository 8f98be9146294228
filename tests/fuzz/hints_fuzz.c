/* The text formats that describe anonymous code: each input is read as hints and as a perf map. */
#include "base/lines.h"
#include "fuzz/fuzz.h"
#include "image/jit_map.h"
#include "resolve/hint.h"

static void read_hints(struct span bytes)
{
    struct arena arena = {0};
    struct lines lines = lines_of(bytes);
    for (struct span line; lines_next(&lines, &line);) {
        struct hint hint;
        struct error error;
        if (hint_parse(&hint, line, &arena, &error) &&
            (!*hint.path || hint.from >= hint.until || hint.start + hint.length < hint.start))
            abort();
    }
    arena_free(&arena);
}

static void read_map(struct span bytes)
{
    struct file *file = file_borrow("perf-1.map", bytes);
    struct jit_map map = {0};
    jit_map_read(&map, file, NULL);
    array_each (symbol, &map.symbols) {
        struct jit_map_lines found = {0};
        jit_map_find(&map, symbol->start, &found);
        if (symbol->size && (!found.count || found.items[0] < symbol))
            abort();
    }
    jit_map_free(&map);
    file_close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_hints((struct span){data, size});
    read_map((struct span){data, size});
    return 0;
}
