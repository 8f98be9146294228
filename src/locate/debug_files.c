/* Where debug files, the files that they refer to, and sources are sought. */
#include "locate/confine.h"
#include "locate/debuginfod.h"
#include "locate/search.h"

#include <libdeflate.h>
#include <limits.h>

#define DEBUG_ROOT "/usr/lib/debug"

static enum reason check_debug_file(struct search_state *search, const struct held_file *held,
                                    struct candidate *candidate, struct error *why)
{
    enum reason verdict = check_build_id(search, held, candidate, why);
    if (verdict || search->id.size)
        return verdict;
    struct span bytes = held->file->bytes;
    if (libdeflate_crc32(0, bytes.data, bytes.size) != search->wanted->link_crc)
        return refusal(why, REASON_BUILD_ID_MISMATCH, "its checksum is not that of the debug link");
    search->evidence = "the checksum of the debug link matches";
    return REASON_NONE;
}

static const char *build_id_path(struct search_state *search)
{
    struct build_id_text text = build_id_format(&search->id);
    return search_format(search, DEBUG_ROOT "/.build-id/%.2s/%s.debug", text.hex, text.hex + 2);
}

/* The three places in which debuggers look for a name that a program refers to. */
static void try_near(struct search_state *search, const char *root, const char *name)
{
    if (!search->wanted->program)
        return;
    AUTO_FREE char *folder = folder_of(search->wanted->program);
    const char *paths[] = {
        search_format(search, "%s/%s", folder, name),
        search_format(search, "%s/.debug/%s", folder, name),
        search_format(search, DEBUG_ROOT "%s/%s", folder, name),
    };
    for (size_t i = 0; i < COUNT_OF(paths) - (folder[0] && folder[0] != '/'); i++) {
        if (root)
            search_try(search, ORIGIN_HOST, root, paths[i]);
        else
            search_try_roots(search, paths[i]);
    }
}

static void try_by_path(struct search_state *search)
{
    const char *path = search->wanted->program;
    if (!path || path[0] == '[')
        return;
    /* The debug file of a compressed module is not compressed. */
    const char *module_suffix = strstr(base_name(path), ".ko.");
    if (module_suffix)
        path = arena_copy(&search->arena, path, (size_t)(module_suffix - path) + strlen(".ko"));
    if (path[0] == '/') {
        search_try_roots(search, search_format(search, DEBUG_ROOT "%s.debug", path));
        search_try_roots(search, search_format(search, DEBUG_ROOT "%s", path));
    }
    /* The copy in use may be a stripped one of a file that is whole elsewhere. */
    search_try_roots(search, path);
}

static void try_container(struct search_state *search)
{
    const char *root = search->wanted->container;
    if (root && search->id.size)
        search_try(search, ORIGIN_HOST, root, build_id_path(search));
    if (root && search->wanted->link_name)
        try_near(search, root, search->wanted->link_name);
}

void seek_debug_file(struct search_state *search)
{
    search->check = check_debug_file;
    search_try_cache(search, "debug");
    if (search->id.size)
        search_try_roots(search, build_id_path(search));
    if (search->wanted->link_name)
        try_near(search, NULL, search->wanted->link_name);
    if (search->id.size)
        try_by_path(search);
    try_container(search);
    search_download(search, DOWNLOAD_DEBUG);
    if (!search_is_over(search) && search->id.size)
        search->result.remedy =
            search_format(search, "install its debug package, which has %s, or set DEBUGINFOD_URLS",
                          build_id_path(search));
}

void seek_dwz(struct search_state *search)
{
    const char *path = search->wanted->path;
    search->check = check_build_id;
    search_try_cache(search, "debug");
    if (path && path[0] == '/') {
        search_try_roots(search, path);
        try_near(search, NULL, base_name(path));
    } else if (path) {
        try_near(search, NULL, path);
    }
    if (search->id.size)
        search_try_roots(search, build_id_path(search));
    search_download(search, DOWNLOAD_DEBUG);
}

/* The reader checks these by the ids of their units. */
void seek_split_dwarf(struct search_state *search)
{
    const char *path = search->wanted->path;
    search->check = check_build_id;
    search->id = (struct build_id){0};
    if (!path)
        return;
    if (search->role == ROLE_DWP) {
        try_near(search, NULL, search_format(search, "%s.dwp", base_name(path)));
        return;
    }
    if (path[0] == '/')
        search_try_roots(search, path);
    else if (strchr(path, '/'))
        try_near(search, NULL, path);
    try_near(search, NULL, base_name(path));
}

/* Only a bundle is kept from following `..` and links out of the user's folder. */
static void try_source_in(struct search_state *search, const char *folder, const char *path)
{
    if (search->locator->bundle)
        search_try(search, ORIGIN_FLAG, folder, path);
    else
        search_try(search, ORIGIN_FLAG, NULL,
                   search_format(search, "%s/%s", folder, path + (path[0] == '/')));
}

/* A tree of sources may start at any folder of the path that the compiler saw. */
static void try_source_tree(struct search_state *search, const char *tree, const char *path)
{
    for (const char *tail = path; tail; tail = strchr(tail + 1, '/'))
        try_source_in(search, tree, tail);
}

void seek_source(struct search_state *search)
{
    const struct locate_options *options = search->locator->options;
    const char *path = search->wanted->path;
    if (!path || !path[0] || strlen(path) >= PATH_MAX)
        return;
    if (options->source_prefix)
        try_source_in(search, options->source_prefix, path);
    for (size_t i = 0; i < options->source_dirs.count; i++)
        try_source_tree(search, options->source_dirs.items[i], path);
    search_try_roots(search, path);
    search_download(search, DOWNLOAD_SOURCE);
    if (!search_is_over(search))
        search->result.remedy = "give the folder of the sources with --source-dir DIR";
}
