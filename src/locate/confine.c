#include "locate/confine.h"

#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

enum { LINK_LIMIT = 40 };

static void leave_folder(struct text *resolved, size_t root_size)
{
    while (resolved->size > root_size && resolved->data[--resolved->size] != '/')
        continue;
}

char *confined_path(const char *root, const char *path)
{
    AUTO_TEXT struct text resolved = {0};
    text_add(&resolved, root);
    size_t root_size = resolved.size;
    AUTO_FREE char *pending = memory_string(path);
    unsigned links = 0;
    for (char *rest = pending; rest;) {
        const char *part = strsep(&rest, "/");
        if (strcmp(part, "..") == 0)
            leave_folder(&resolved, root_size);
        if (!part[0] || strcmp(part, ".") == 0 || strcmp(part, "..") == 0)
            continue;
        text_format(&resolved, "/%s", part);
        char target[PATH_MAX];
        ssize_t size = readlink(text_string(&resolved), target, sizeof target);
        if (size < 0 && errno == EINVAL)
            continue; /* it exists, and is no link */
        if (size <= 0)
            return NULL;
        if (++links > LINK_LIMIT) {
            errno = ELOOP;
            return NULL;
        }
        leave_folder(&resolved, root_size);
        if (target[0] == '/')
            resolved.size = root_size;
        rest = memory_format("%.*s/%s", (int)size, target, rest ? rest : "");
        free(pending);
        pending = rest;
    }
    return memory_string(text_string(&resolved));
}

char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? memory_format("%.*s", (int)(slash - path), path) : memory_string(".");
}
