/* A perf map: the "START SIZE NAME" lines of perf-PID.map. Once read, any thread may use it. */
#pragma once

#include "base/file.h"
#include "base/notes.h"
#include "image/range_index.h"
#include "image/symbols.h"

/* Zeroed memory is an empty map. */
struct jit_map {
    ARRAY(struct symbol) symbols; /* in the order of the file */
    struct range_index index;
    struct arena names;
};

/* Lines that cannot be read are left out, with a note. */
void jit_map_read(struct jit_map *map, const struct file *file, struct notes *notes);
void jit_map_free(struct jit_map *map);

enum { JIT_MAP_NAME_LIMIT = 8 };

/* The lines that cover one address. */
struct jit_map_lines {
    /* The last line of each name, the latest first. */
    const struct symbol *items[JIT_MAP_NAME_LIMIT];
    size_t count;
    bool is_cut; /* earlier lines may have more names */
};

/* Adds to `lines`, which are empty or come from a later part of the file. */
void jit_map_find(const struct jit_map *map, uint64_t address, struct jit_map_lines *lines);
