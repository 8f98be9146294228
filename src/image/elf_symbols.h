/* The symbol tables of ELF files. */
#pragma once

#include "image/elf_image.h"
#include "image/symbols.h"

/* A .symtab or .dynsym, whose extent and string table have been checked. */
struct elf_symbols {
    const struct elf_facts *facts;
    struct span entries;
    struct span names;
    struct span section_indices; /* SHT_SYMTAB_SHNDX */
    size_t count;                /* 0 if the table is absent or damaged */
};

struct elf_symbol {
    const char *name;
    uint64_t value;
    uint64_t size;
    uint32_t section; /* 0 if it is in none */
    uint8_t type;
    uint8_t binding;
    bool is_defined;
};

struct elf_symbols elf_symbols_at(const struct elf_image *image, size_t section_index);
/* `type` is SHT_SYMTAB or SHT_DYNSYM. */
struct elf_symbols elf_symbols_of_type(const struct elf_image *image, uint32_t type);
/* Nameless and in no section, if `index` is out of range. */
struct elf_symbol elf_symbol_at(const struct elf_symbols *symbols, size_t index);

/*
 * Adds the functions and variables of one table of `image`; false if it names no function. `loaded`
 * is the file that ran, which has the function descriptors that a debug file lacks.
 */
bool elf_symbols_collect(struct symbol_table *table, const struct elf_image *image, uint32_t type,
                         const struct elf_image *loaded);
