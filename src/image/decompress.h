/* Whole files in xz, zstd or gzip: compressed modules and MiniDebugInfo. */
#pragma once

#include "base/file.h"

/* The result is called `path`. NULL if the data is damaged, or expands beyond 1 GiB. */
struct file *decompress_file(const char *path, struct span packed, struct error *error);
