/* Where debug files, the files that they refer to, and sources are sought. */
#include "locate/confine.h"
#include "locate/debuginfod.h"
#include "locate/hunt.h"

#include <libdeflate.h>
#include <limits.h>

#define DEBUG_ROOT "/usr/lib/debug"

static enum reason check_debug_file(struct hunt *hunt, const struct held_file *held,
                                    struct candidate *candidate, struct error *why)
{
    enum reason verdict = check_build_id(hunt, held, candidate, why);
    if (verdict || hunt->id.size)
        return verdict;
    struct span bytes = held->file->bytes;
    if (libdeflate_crc32(0, bytes.data, bytes.size) != hunt->wanted->link_crc)
        return refusal(why, REASON_BUILD_ID_MISMATCH, "its checksum is not that of the debug link");
    hunt->evidence = "the checksum of the debug link matches";
    return REASON_NONE;
}

static const char *build_id_path(struct hunt *hunt)
{
    struct build_id_text text = build_id_format(&hunt->id);
    return hunt_format(hunt, DEBUG_ROOT "/.build-id/%.2s/%s.debug", text.hex, text.hex + 2);
}

/* The three places in which debuggers look for a name that a program refers to. */
static void try_near(struct hunt *hunt, const char *root, const char *name)
{
    if (!hunt->wanted->program)
        return;
    AUTO_FREE char *folder = folder_of(hunt->wanted->program);
    const char *paths[] = {
        hunt_format(hunt, "%s/%s", folder, name),
        hunt_format(hunt, "%s/.debug/%s", folder, name),
        hunt_format(hunt, DEBUG_ROOT "%s/%s", folder, name),
    };
    for (size_t i = 0; i < COUNT_OF(paths) - (folder[0] && folder[0] != '/'); i++) {
        if (root)
            hunt_try(hunt, ORIGIN_HOST, root, paths[i]);
        else
            hunt_try_roots(hunt, paths[i]);
    }
}

static void try_by_path(struct hunt *hunt)
{
    const char *path = hunt->wanted->program;
    if (!path || path[0] == '[')
        return;
    /* The debug file of a compressed module is not compressed. */
    const char *module_suffix = strstr(base_name(path), ".ko.");
    if (module_suffix)
        path = arena_copy(&hunt->arena, path, (size_t)(module_suffix - path) + strlen(".ko"));
    if (path[0] == '/') {
        hunt_try_roots(hunt, hunt_format(hunt, DEBUG_ROOT "%s.debug", path));
        hunt_try_roots(hunt, hunt_format(hunt, DEBUG_ROOT "%s", path));
    }
    /* The copy in use may be a stripped one of a file that is whole elsewhere. */
    hunt_try_roots(hunt, path);
}

static void try_container(struct hunt *hunt)
{
    const char *root = hunt->wanted->container;
    if (root && hunt->id.size)
        hunt_try(hunt, ORIGIN_HOST, root, build_id_path(hunt));
    if (root && hunt->wanted->link_name)
        try_near(hunt, root, hunt->wanted->link_name);
}

void hunt_debug_file(struct hunt *hunt)
{
    hunt->check = check_debug_file;
    hunt_try_cache(hunt, "debug");
    if (hunt->id.size)
        hunt_try_roots(hunt, build_id_path(hunt));
    if (hunt->wanted->link_name)
        try_near(hunt, NULL, hunt->wanted->link_name);
    if (hunt->id.size)
        try_by_path(hunt);
    try_container(hunt);
    hunt_download(hunt, DOWNLOAD_DEBUG);
    if (!hunt_is_over(hunt) && hunt->id.size)
        hunt->result.remedy =
            hunt_format(hunt, "install its debug package, which has %s, or set DEBUGINFOD_URLS",
                        build_id_path(hunt));
}

void hunt_dwz(struct hunt *hunt)
{
    const char *path = hunt->wanted->path;
    hunt->check = check_build_id;
    hunt_try_cache(hunt, "debug");
    if (path && path[0] == '/') {
        hunt_try_roots(hunt, path);
        try_near(hunt, NULL, base_name(path));
    } else if (path) {
        try_near(hunt, NULL, path);
    }
    if (hunt->id.size)
        hunt_try_roots(hunt, build_id_path(hunt));
    hunt_download(hunt, DOWNLOAD_DEBUG);
}

/* The reader checks these by the ids of their units. */
void hunt_split_dwarf(struct hunt *hunt)
{
    const char *path = hunt->wanted->path;
    hunt->check = check_build_id;
    hunt->id = (struct build_id){0};
    if (!path)
        return;
    if (hunt->role == ROLE_DWP) {
        try_near(hunt, NULL, hunt_format(hunt, "%s.dwp", base_name(path)));
        return;
    }
    if (path[0] == '/')
        hunt_try_roots(hunt, path);
    else if (strchr(path, '/'))
        try_near(hunt, NULL, path);
    try_near(hunt, NULL, base_name(path));
}

/* Only a bundle is kept from following `..` and links out of the user's folder. */
static void try_source_in(struct hunt *hunt, const char *folder, const char *path)
{
    if (hunt->locator->bundle)
        hunt_try(hunt, ORIGIN_FLAG, folder, path);
    else
        hunt_try(hunt, ORIGIN_FLAG, NULL,
                 hunt_format(hunt, "%s/%s", folder, path + (path[0] == '/')));
}

/* A tree of sources may start at any folder of the path that the compiler saw. */
static void try_source_tree(struct hunt *hunt, const char *tree, const char *path)
{
    for (const char *tail = path; tail; tail = strchr(tail + 1, '/'))
        try_source_in(hunt, tree, tail);
}

void hunt_source(struct hunt *hunt)
{
    const struct locate_options *options = hunt->locator->options;
    const char *path = hunt->wanted->path;
    if (!path || !path[0] || strlen(path) >= PATH_MAX)
        return;
    if (options->source_prefix)
        try_source_in(hunt, options->source_prefix, path);
    for (size_t i = 0; i < options->source_dirs.count; i++)
        try_source_tree(hunt, options->source_dirs.items[i], path);
    hunt_try_roots(hunt, path);
    hunt_download(hunt, DOWNLOAD_SOURCE);
    if (!hunt_is_over(hunt))
        hunt->result.remedy = "give the folder of the sources with --source-dir DIR";
}
