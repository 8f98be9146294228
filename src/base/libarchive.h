/* Loaded on demand: with the XML and Unicode libraries that it needs, it would triple start-up. */
#pragma once

#include "base/error.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(EACH) \
    EACH(entry_filetype) EACH(entry_free) EACH(entry_hardlink) EACH(entry_mtime) \
    EACH(entry_mtime_nsec) EACH(entry_new) EACH(entry_pathname) EACH(entry_set_mode) \
    EACH(entry_set_mtime) EACH(entry_set_pathname) EACH(entry_set_size) EACH(error_string) \
    EACH(read_data) EACH(read_free) EACH(read_new) EACH(read_next_header) EACH(read_open_memory) \
    EACH(read_set_format_option) \
    EACH(read_support_filter_bzip2) EACH(read_support_filter_gzip) EACH(read_support_filter_xz) \
    EACH(read_support_filter_zstd) EACH(read_support_format_raw) EACH(read_support_format_tar) \
    EACH(write_close) EACH(write_data) EACH(write_free) EACH(write_header) EACH(write_new) \
    EACH(write_open) EACH(write_set_bytes_in_last_block) EACH(write_set_bytes_per_block) \
    EACH(write_set_format_pax_restricted)
/* clang-format on */

#define LIBARCHIVE_MEMBER(name) __typeof__(archive_##name) *(name);

/* Its functions, without "archive_". They are set once libarchive_load() has succeeded. */
extern struct libarchive {
    LIBARCHIVE_FUNCTIONS(LIBARCHIVE_MEMBER)
    __typeof__(archive_errno) *error_number;
} libarchive;

/* `path` is what needs it, for the message. */
bool libarchive_load(const char *path, struct error *error);
