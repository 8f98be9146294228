/* Tells when a file that a running JIT appends to is worth reading again. */
#pragma once

#include "base/file.h"

struct growth {
    const char *path;
    off_t size; /* when it was read; 0 if it was not there */
};

static inline off_t size_on_disk(const char *path)
{
    struct stat status;
    return stat(path, &status) ? 0 : status.st_size;
}

/* `file` is NULL if none was accepted; it is then awaited at `path`. */
static inline struct growth growth_of(const struct file *file, const char *path)
{
    return file ? (struct growth){file->path, (off_t)file->bytes.size}
                : (struct growth){path, size_on_disk(path)};
}

/* Frames point into every copy that was read, so only growth by a fraction keeps memory linear. */
static inline bool has_outgrown(struct growth growth)
{
    return size_on_disk(growth.path) - growth.size > growth.size / 8;
}
