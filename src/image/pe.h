/* Windows programs and libraries, which Wine maps into Linux processes. */
#pragma once

#include "base/file.h"

/* The symbol table of exports. Those of leaf functions have no size. */
#define PE_EXPORTS_SECTION ".exports"

/*
 * A copy that elf_image_open() reads: its sections keep their offsets and addresses, COFF symbols
 * are its .symtab, and the CodeView signature is its build-id. NULL if it is no PE file with native
 * code, or is damaged.
 */
struct file *pe_as_elf(const struct file *file);
