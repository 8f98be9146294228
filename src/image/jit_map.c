#include "image/jit_map.h"

#include "base/lines.h"
#include "base/text.h"

/* Of the lines that cover an address, only so many are looked at. */
enum { LINE_LIMIT = 4096 };

static bool add_line(struct jit_map *map, struct span line)
{
    struct symbol symbol = {.binding = SYMBOL_GLOBAL};
    uint64_t end;
    if (!parse_hex(take_field(&line), &symbol.start) ||
        !parse_hex(take_field(&line), &symbol.size) || !line.size || !*line.data ||
        __builtin_add_overflow(symbol.start, symbol.size, &end))
        return false;
    symbol.name = arena_copy(&map->names, line.data, line.size);
    array_push(&map->symbols, symbol);
    range_index_add(&map->index, symbol.start, end);
    return true;
}

void jit_map_read(struct jit_map *map, const struct file *file, struct notes *notes)
{
    const char *problem = lines_problem(file->bytes);
    if (problem) {
        notes_add(notes, "cannot use the JIT map %s: %s", file->path, problem);
        return;
    }
    size_t first_bad = 0;
    size_t bad_count = 0;
    struct lines lines = lines_of(file->bytes);
    for (struct span line; lines_next(&lines, &line);) {
        if (!add_line(map, line) && !bad_count++)
            first_bad = lines.number;
    }
    range_index_finish(&map->index);
    if (bad_count)
        notes_add(notes,
                  "%s: line %zu is not \"START SIZE NAME\" with hexadecimal numbers; %zu such %s "
                  "left out",
                  file->path, first_bad, bad_count, bad_count == 1 ? "line was" : "lines were");
}

void jit_map_free(struct jit_map *map)
{
    array_free(&map->symbols);
    range_index_free(&map->index);
    arena_free(&map->names);
}

void jit_map_find(const struct jit_map *map, uint64_t address, struct jit_map_lines *lines)
{
    size_t number = range_index_find(&map->index, address);
    for (int seen = 0; number && seen < LINE_LIMIT; seen++) {
        const struct symbol *line = &map->symbols.items[number - 1];
        size_t i = 0;
        while (i < lines->count && !same_string(lines->items[i]->name, line->name))
            i++;
        if (i == JIT_MAP_NAME_LIMIT)
            break;
        if (i == lines->count)
            lines->items[lines->count++] = line;
        number = range_index_find_below(&map->index, address, number);
    }
    lines->is_cut = number;
}
