/* An ELF file with its debug file: names, bytes, unwind tables and lines. Thread-safe. */
#pragma once

#include "debuginfo/debug_info.h"
#include "image/elf_place.h"
#include "image/go_table.h"
#include "image/symbols.h"
#include "locate/locate.h"

/*
 * `file` outlives the binary; `path` is the recorded one, beside which debug files are sought.
 * A relocatable object and its debug file are given the `places`.
 */
struct binary *binary_open(struct locator *locator, const struct file *file, const char *path,
                           const struct section_place *places, size_t place_count,
                           struct error *error);
void binary_close(struct binary *binary);

struct elf_image *binary_image(const struct binary *binary);
/* Copies bytes up to the end of their segment, and returns how many. `binary` may be NULL. */
size_t binary_read(const struct binary *binary, uint64_t address, uint8_t *bytes, size_t size);
/* Each is found or built on first use. These may be NULL. */
struct elf_image *binary_debug_image(struct binary *binary);
struct debug_info *binary_debug_info(struct binary *binary);
const struct go_table *binary_go_table(struct binary *binary);
/* How the debug file was sought; NULL if the file has all that it needs. */
const struct search *binary_debug_search(struct binary *binary);

/* REASON_NONE, or why `address` has no symbol. */
enum reason binary_symbol(struct binary *binary, uint64_t address, struct symbol *symbol);
/* As debug_info_positions(), and from Go's table where the DWARF says nothing. */
size_t binary_positions(struct binary *binary, uint64_t address, struct source_position *positions,
                        size_t capacity);
/* As symbol_table_aliases(). */
const struct symbol *binary_aliases(struct binary *binary, uint64_t address, size_t *count);
void binary_each_symbol(struct binary *binary,
                        void (*visit)(void *context, const struct symbol *symbol), void *context);
