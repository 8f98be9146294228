/* The exports of a PE file that nothing gives a size: leaf functions, and all those of i386. */
#pragma once

#include "image/elf_symbols.h"

/* Adds each as far as its code shows that it reaches, so that it covers no nameless neighbour. */
void collect_leaf_exports(struct symbol_table *table, const struct elf_image *image);
