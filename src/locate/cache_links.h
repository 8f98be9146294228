/* perf caches a file by a hard link, in a folder named by its build-id: so writing over it shows.
 */
#pragma once

#include "base/file.h"

struct cache_links {
    bool has_other_build; /* the inode is cached under a build-id that it no longer has */
    int64_t own_time;     /* when it was cached under its present one; or 0 */
};

/* `cache` may be NULL. `path` is the one that was recorded. */
struct cache_links cache_links_to(const char *cache, const char *path, const struct file *file);
