/* Names for the stubs through which a program calls into shared libraries. */
#pragma once

#include "base/arena.h"
#include "image/elf_image.h"
#include "image/symbols.h"

/* Whether `address` lies in a section that may have stubs. */
bool plt_holds(const struct elf_image *image, uint64_t address);
/* Adds NAME@plt for each stub. `functions` is finished, and names the targets of indirect ones. */
void plt_collect(struct symbol_table *table, struct arena *names, const struct elf_image *image,
                 const struct symbol_table *functions);
