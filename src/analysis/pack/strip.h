/* Copies of ELF files without their DWARF. */
#pragma once

#include "base/file.h"

/*
 * Symbols, unwind tables (.debug_frame too), section numbers and the offsets of loaded bytes stay
 * as they were. NULL if the file is not ELF, or has no DWARF.
 */
struct file *strip_dwarf(const struct file *file);
