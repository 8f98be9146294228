/* Follows a file that a running JIT appends to. */
#pragma once

#include "base/file.h"
#include "base/text.h"

struct growth {
    const char *path;
    bool was_accepted;
    size_t first_size; /* when it was read whole */
    size_t size;       /* at the last look */
    size_t used;
    size_t mark_size;
    uint8_t mark[64]; /* the last bytes used, which change if the file is written anew */
};

/* `file` is NULL if none was accepted; it is then awaited at `path`. */
struct growth growth_of(const struct file *file, size_t used, const char *path);
/* If it has grown, appends all that is not yet used. False if it is to be read whole again. */
bool growth_read(struct growth *growth, struct text *added);
/* The first bytes of what was read are used. */
void growth_take(struct growth *growth, struct span bytes);
