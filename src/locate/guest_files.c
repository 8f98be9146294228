#include "locate/guest_files.h"

#include "base/lines.h"
#include "locate/confine.h"

#include <fts.h>
#include <inttypes.h>

const char *guest_root(struct search_state *search, int32_t pid)
{
    const char *mount = search->locator->options->guestmount;
    if (!mount || pid <= 0)
        return NULL;
    const char *root =
        search_format(search, "%s%s%" PRId32, mount, ends_with(mount, "/") ? "" : "/", pid);
    struct stat status;
    if (!stat(root, &status) && S_ISDIR(status.st_mode))
        return root;
    search_refuse(search, root, REASON_FILE_MISSING, "no such folder");
    return NULL;
}

const char *guest_release(struct search_state *search, const char *root)
{
    AUTO_FREE char *path = root ? confined_path(root, "/proc/version") : NULL;
    const struct held_file *held =
        path ? locator_hold(search->locator, path, ROLE_KERNEL_NOTES, NULL) : NULL;
    struct lines lines = lines_of(held ? held->file->bytes : (struct span){0});
    struct span line;
    if (!lines_next(&lines, &line) || !span_is(take_field(&line), "Linux") ||
        !span_is(take_field(&line), "version"))
        return NULL;
    struct span release = take_field(&line);
    return release.size ? arena_copy(&search->arena, release.data, release.size) : NULL;
}

/* The kernel writes "_" for each "-" in the name of a module's file. */
bool is_module_file(struct span path, const char *name)
{
    const uint8_t *slash = memrchr(path.data, '/', path.size);
    size_t at = slash ? (size_t)(slash + 1 - path.data) : 0;
    for (; *name && *name != ']'; name++, at++)
        if (at >= path.size || (path.data[at] == '-' ? '_' : (char)path.data[at]) != *name)
            return false;
    return path.size - at >= strlen(".ko") && memcmp(path.data + at, ".ko", strlen(".ko")) == 0;
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

string_list guest_module_files(struct search_state *search, const char *root, const char *release,
                               const char *name)
{
    string_list paths = {0};
    AUTO_FREE char *folder = confined_path(root, search_format(search, "/lib/modules/%s", release));
    FTS *tree = folder ? fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT,
                                  compare_entries)
                       : NULL;
    if (!tree)
        return paths;
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (is_module_file(span_of_string(entry->fts_name), name + 1))
            array_push(&paths, arena_string(&search->arena, entry->fts_path + strlen(root)));
    fts_close(tree);
    return paths;
}

void seek_kernel_notes(struct search_state *search)
{
    const char *root = guest_root(search, search->wanted->pid);
    if (root)
        search_try(search, ORIGIN_SYMFS, root, "/sys/kernel/notes");
}
