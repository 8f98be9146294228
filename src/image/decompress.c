#include "image/decompress.h"

#include "base/libarchive.h"
#include "base/text.h"

enum { SIZE_LIMIT = 1 << 30, READ_SIZE = 128 << 10 };

static const char *read_stream(struct archive *archive, struct span packed, struct text *contents)
{
    struct archive_entry *entry;
    libarchive.read_support_filter_xz(archive);
    libarchive.read_support_filter_zstd(archive);
    libarchive.read_support_filter_gzip(archive);
    libarchive.read_support_format_raw(archive);
    if (libarchive.read_open_memory(archive, packed.data, packed.size) != ARCHIVE_OK ||
        libarchive.read_next_header(archive, &entry) != ARCHIVE_OK)
        return "its compressed data is damaged";
    while (contents->size <= SIZE_LIMIT) {
        la_ssize_t got = libarchive.read_data(archive, text_room(contents, READ_SIZE), READ_SIZE);
        if (got <= 0)
            return got ? "its compressed data is damaged or cut short" : NULL;
        contents->size += (size_t)got;
    }
    return "it expands to more than 1 GiB";
}

struct file *decompress_file(const char *path, struct span packed, struct error *error)
{
    if (!libarchive_load(path, error))
        return NULL;
    struct archive *archive = memory_check(libarchive.read_new());
    struct text contents = {0};
    const char *problem = read_stream(archive, packed, &contents);
    libarchive.read_free(archive);
    if (!problem)
        return file_adopt(path, contents.data, contents.size);
    text_free(&contents);
    error_set(error, ERROR_FAILURE, "%s cannot be read: %s", path, problem);
    return NULL;
}
