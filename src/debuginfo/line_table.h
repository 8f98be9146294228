/* The line table of one unit. Once it is read, any thread may use it. */
#pragma once

#include "debuginfo/code_ranges.h"

struct line_row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
};

struct line_file {
    const char *name;
    uint64_t folder;
    const uint8_t *md5;         /* or NULL */
    _Atomic(const char *) path; /* made on first use */
};

typedef ARRAY(struct line_file) line_file_list;

/* Zeroed memory is an empty table. */
struct line_table {
    line_file_list folders; /* the first is where the compiler ran */
    line_file_list files;
    ARRAY(struct line_row) rows;
    ARRAY(size_t) sequence_ends; /* counts of rows */
    struct code_ranges sequences;
    struct lock paths_lock;
    struct arena paths;
};

/* Keeps what precedes a fault, and then returns false. */
bool line_table_read(struct line_table *table, const struct unit *unit, const struct entry *root);
void line_table_free(struct line_table *table);

/* NULL if no row covers the address. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
/* With its folder; NULL if unknown. */
const char *line_table_path(struct line_table *table, uint64_t file);

static inline const uint8_t *line_table_md5(const struct line_table *table, uint64_t file)
{
    return file < table->files.count ? table->files.items[file].md5 : NULL;
}
