#include "resolve/jit/growth.h"

#include <unistd.h>

static size_t size_on_disk(const char *path, size_t if_gone)
{
    struct stat status;
    return stat(path, &status) ? if_gone : (size_t)status.st_size;
}

struct growth growth_of(const struct file *file, size_t used, const char *path)
{
    size_t size = file ? file->bytes.size : size_on_disk(path, 0);
    struct growth growth = {file ? file->path : path, file, size, size};
    if (file && used)
        growth_take(&growth, (struct span){file->bytes.data, used});
    return growth;
}

void growth_take(struct growth *growth, struct span bytes)
{
    growth->used += bytes.size;
    growth->mark_size = MIN(bytes.size, sizeof growth->mark);
    memcpy(growth->mark, bytes.data + bytes.size - growth->mark_size, growth->mark_size);
}

bool growth_read(struct growth *growth, struct text *added)
{
    size_t size = size_on_disk(growth->path, growth->size);
    if (size == growth->size)
        return true;
    /* Many parts are slow to search, but frames keep every reading alive: this bounds both. */
    if (size < growth->size || size - growth->first_size > growth->first_size / 8)
        return false;
    growth->size = size;
    struct stat status;
    int descriptor = growth->was_accepted ? file_open_regular(growth->path, &status, NULL) : -1;
    if (descriptor < 0)
        return true;
    size_t start = growth->used - growth->mark_size;
    AUTO_FREE char *bytes = memory_resize(NULL, size - start, 1);
    ssize_t got = pread(descriptor, bytes, size - start, (off_t)start);
    close(descriptor);
    if (got < (ssize_t)growth->mark_size || memcmp(bytes, growth->mark, growth->mark_size) != 0)
        return false;
    text_add_bytes(added, bytes + growth->mark_size, (size_t)got - growth->mark_size);
    return true;
}
