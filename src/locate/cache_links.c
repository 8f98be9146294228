#include "locate/cache_links.h"

#include "locate/search.h"

#include <dirent.h>

/* perf may have cut the id at 20 bytes, or padded it to that. */
static bool is_folder_of(const char *name, const struct file *file)
{
    struct build_id id = build_id_of_file(file);
    struct build_id_text text = build_id_format(&id);
    return starts_with(name, text.hex) || starts_with(text.hex, name);
}

struct cache_links cache_links_to(const char *cache, const char *path, const struct file *file)
{
    struct cache_links links = {0};
    AUTO_FREE char *entries = cache ? memory_format("%s/%s", cache, path) : NULL;
    DIR *folder = entries ? opendir(entries) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        AUTO_FREE char *link = memory_format("%s/elf", entry->d_name);
        struct stat status;
        if (entry->d_name[0] == '.' || fstatat(dirfd(folder), link, &status, 0) ||
            status.st_dev != file->status.st_dev || status.st_ino != file->status.st_ino)
            continue;
        if (!is_folder_of(entry->d_name, file))
            links.has_other_build = true;
        else if (!fstatat(dirfd(folder), entry->d_name, &status, 0))
            links.own_time = nanoseconds_of(status.st_mtim);
    }
    if (folder)
        closedir(folder);
    return links;
}
