/* A tarball made by `perf archive`, used as a build-id cache. Thread-safe once open. */
#pragma once

#include "base/build_id.h"
#include "base/file.h"

struct build_id_archive *build_id_archive_open(const char *path, struct error *error);
void build_id_archive_close(struct build_id_archive *archive);

/* `leaf` is "elf", "debug", "vdso" or "kallsyms". NULL if absent; the caller closes it. */
struct file *build_id_archive_file(const struct build_id_archive *archive,
                                   const struct build_id *id, const char *leaf);
