/* The table by which Go's runtime walks its own stacks (.gopclntab), from Go 1.16 on. Immutable. */
#pragma once

#include "image/elf_image.h"
#include "image/symbols.h"

enum go_version { GO_1_16, GO_1_18, GO_1_20 };

struct go_table {
    const struct elf_image *image;
    enum go_version version;
    uint8_t word_size;
    uint8_t instruction_size; /* the unit of distances in code */
    bool big_endian;
    size_t function_count;
    uint64_t text;          /* what the addresses of functions are relative to */
    uint64_t function_data; /* likewise their inline trees; 0 if it is unknown */
    struct span names, units, files, values, functions;
};

enum { GO_TOP_FRAME = 1, GO_WRITES_STACK_POINTER = 2 };

struct go_function {
    uint64_t start;
    uint64_t limit; /* where the next one starts */
    const char *name;
    uint32_t start_line; /* 0 before Go 1.20 */
    uint8_t flags;
    uint32_t unit;
    uint32_t frame_sizes, files, lines, calls; /* offsets in `values`; 0 if there are none */
    bool has_inline_tree;
    uint64_t inline_tree;
};

/* One level of inlining. Strings live with the file, and are NULL if unknown. */
struct go_position {
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t start_line;
};

/* False if the image has no table that fits its code. The image must outlive the table. */
bool go_table_open(struct go_table *table, const struct elf_image *image);
void go_table_collect(const struct go_table *table, struct symbol_table *symbols);

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function);
/* How far the stack pointer has moved down since the function was entered. */
bool go_frame_size(const struct go_table *table, const struct go_function *function,
                   uint64_t address, int32_t *size);
/*
 * The innermost function at `*address`. Returns true if that is inlined, and then moves the address
 * to an instruction that stands for the call.
 */
bool go_position_at(const struct go_table *table, const struct go_function *function,
                    uint64_t *address, struct go_position *position);
