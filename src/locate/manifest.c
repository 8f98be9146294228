#include "locate/manifest.h"

#include "base/json.h"

#include <jansson.h>

#define FORMAT_NAME "perfatlas-bundle"

enum { SIZE_LIMIT = 128 << 20 };

static const char *const role_words[] = {
    [ROLE_PROGRAM] = "program",
    [ROLE_VDSO] = "vdso",
    [ROLE_DEBUG] = "debug",
    [ROLE_DWZ] = "dwz",
    [ROLE_DWO] = "dwo",
    [ROLE_DWP] = "dwp",
    [ROLE_VMLINUX] = "vmlinux",
    [ROLE_MODULE] = "module",
    [ROLE_KALLSYMS] = "kallsyms",
    [ROLE_MODULE_LIST] = "module-list",
    [ROLE_KERNEL_NOTES] = "kernel-notes",
    [ROLE_KCORE] = "kcore",
    [ROLE_JIT_MAP] = "jit-map",
    [ROLE_JIT_DUMP] = "jitdump",
    [ROLE_HINT_LIST] = "hint-list",
    [ROLE_HINTED] = "hinted",
    [ROLE_SOURCE] = "source",
};

static const char *const origin_words[] = {
    [ORIGIN_FLAG] = "flag",   [ORIGIN_RECORDING] = "recording", [ORIGIN_CACHE] = "cache",
    [ORIGIN_SYMFS] = "symfs", [ORIGIN_HOST] = "host",           [ORIGIN_DEBUGINFOD] = "debuginfod",
};

static const char *const identity_words[] = {
    [IDENTITY_PROVEN] = "proven",   [IDENTITY_CACHED] = "cached",
    [IDENTITY_LINKED] = "linked",   [IDENTITY_SAME_INODE] = "same-inode",
    [IDENTITY_WEAK] = "weak",       [IDENTITY_SUSPECT] = "suspect",
    [IDENTITY_UNKNOWN] = "unknown",
};

const char *role_word(enum file_role role)
{
    return role_words[role];
}

static bool find_word(const char *const *words, size_t count, const char *word, unsigned *index)
{
    for (*index = 0; *index < count; ++*index)
        if (strcmp(words[*index], word) == 0)
            return true;
    return false;
}

/* A word from a later release is taken as the general case, `fallback`. */
static enum reason reason_of(const char *word, enum reason fallback)
{
    for (enum reason reason = REASON_NONE; reason < REASON_COUNT; reason++)
        if (strcmp(reason_word(reason), word) == 0)
            return reason;
    return fallback;
}

static const char *kept(struct manifest *manifest, const char *string)
{
    return string ? printable_copy(&manifest->arena, string, strlen(string)) : NULL;
}

static bool parse_strings(struct manifest *manifest, const json_t *array, const char **strings)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!(strings[i] = kept(manifest, json_string_value(json_array_get(array, i)))))
            return false;
    return json_is_array(array);
}

static bool parse_file(struct manifest *manifest, json_t *object)
{
    const char *member;
    const char *path;
    const char *role;
    json_int_t size;
    unsigned role_index;
    if (json_unpack(object, "{s:s, s:s, s:s, s:I}", "member", &member, "path", &path, "role", &role,
                    "size", &size) ||
        !find_word(role_words, COUNT_OF(role_words), role, &role_index))
        return false;
    array_push(&manifest->files, (struct packed_file){kept(manifest, member), kept(manifest, path),
                                                      role_index, (uint64_t)size});
    return true;
}

static bool parse_search(struct manifest *manifest, json_t *object)
{
    struct packed_search packed = {0};
    struct search *search = &packed.search;
    const char *origin = origin_words[ORIGIN_HOST];
    const char *reason = "";
    json_int_t valid_from = 0;
    json_t *steps;
    unsigned origin_index;
    if (json_unpack(object, "{s:s, s:o, s?s, s?s, s?s, s?s, s?s, s?I}", "key", &packed.key, "steps",
                    &steps, "member", &packed.member, "origin", &origin, "reason", &reason,
                    "evidence", &search->evidence, "remedy", &search->remedy, "valid_from",
                    &valid_from) ||
        !find_word(origin_words, COUNT_OF(origin_words), origin, &origin_index))
        return false;
    packed.key = kept(manifest, packed.key);
    packed.member = kept(manifest, packed.member);
    search->evidence = kept(manifest, search->evidence);
    search->remedy = kept(manifest, search->remedy);
    search->valid_from = (uint64_t)valid_from;
    search->surely_from = (uint64_t)json_integer_value(json_object_get(object, "surely_from"));
    search->found.origin = origin_index;
    const char *identity = json_string_value(json_object_get(object, "identity"));
    unsigned index = IDENTITY_PROVEN;
    bool is_known =
        !identity || find_word(identity_words, COUNT_OF(identity_words), identity, &index);
    search->identity = is_known ? index : IDENTITY_WEAK;
    manifest->has_identities |= identity != NULL;
    if (packed.member)
        search->found.doubt = reason_of(reason, REASON_VOUCHED);
    else
        search->failure = reason[0] ? reason_of(reason, REASON_FILE_MISSING) : REASON_FILE_MISSING;
    search->step_count = json_array_size(steps);
    const char **lines = arena_new(&manifest->arena, search->step_count, sizeof *lines);
    search->steps = lines;
    array_push(&manifest->searches, packed);
    return parse_strings(manifest, steps, lines);
}

static bool parse_each(struct manifest *manifest, const json_t *array,
                       bool (*parse)(struct manifest *manifest, json_t *object))
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!parse(manifest, json_array_get(array, i)))
            return false;
    return json_is_array(array);
}

static bool parse_contents(struct manifest *manifest, json_t *root)
{
    const char *path;
    const char *arch = NULL;
    json_int_t size;
    int is_folder;
    json_t *hints;
    json_t *files;
    json_t *searches;
    if (json_unpack(root, "{s:{s:s, s:I, s:b}, s?s, s:o, s:o, s:o}", "recording", "path", &path,
                    "size", &size, "folder", &is_folder, "arch", &arch, "hints", &hints, "files",
                    &files, "searches", &searches))
        return false;
    manifest->recording_path = kept(manifest, path);
    manifest->recording_size = (uint64_t)size;
    manifest->recording_is_folder = is_folder;
    manifest->arch = kept(manifest, arch);
    manifest->guest_code = json_is_true(json_object_get(root, "guest_code"));
    array_reserve(&manifest->hints, json_array_size(hints));
    manifest->hints.count = json_array_size(hints);
    return parse_strings(manifest, hints, manifest->hints.items) &&
           parse_each(manifest, files, parse_file) && parse_each(manifest, searches, parse_search);
}

static bool parse_root(struct manifest *manifest, json_t *root, const char *path,
                       struct error *error)
{
    json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (version > BUNDLE_VERSION)
        return failure(error,
                       "%s is a bundle of version %lld, newer than this perfatlas reads (%d); "
                       "upgrade perfatlas",
                       path, (long long)version, BUNDLE_VERSION);
    if (version < 1 ||
        !same_string(json_string_value(json_object_get(root, "format")), FORMAT_NAME))
        return failure(error, "%s is not a bundle; make one with perfatlas pack", path);
    return parse_contents(manifest, root) ||
           failure(error, "%s: its " MANIFEST_MEMBER " is damaged; pack it again", path);
}

bool manifest_parse(struct manifest *manifest, struct span json, const char *path,
                    struct error *error)
{
    if (json.size > SIZE_LIMIT)
        return failure(error, "%s: its " MANIFEST_MEMBER " is larger than 128 MiB", path);
    json_error_t problem;
    json_t *root = json_loadb((const char *)json.data, json.size, 0, &problem);
    if (!root)
        return failure(error, "%s: its " MANIFEST_MEMBER " is damaged at line %d; pack it again",
                       path, problem.line);
    bool parsed = parse_root(manifest, root, path, error);
    json_decref(root);
    return parsed;
}

static json_t *format_strings(const char *const *strings, size_t count)
{
    json_t *array = memory_check(json_array());
    for (size_t i = 0; i < count; i++)
        json_append(array, json_string(strings[i]));
    return array;
}

static json_t *format_search(const struct packed_search *packed)
{
    const struct search *search = &packed->search;
    enum reason reason = packed->member ? search->found.doubt : search->failure;
    return json_pack(
        "{s:s, s:s*, s:s*, s:s*, s:s*, s:s*, s:s*, s:o*, s:o*, s:o}", "key", packed->key, "member",
        packed->member, "origin", packed->member ? origin_words[search->found.origin] : NULL,
        "reason", reason ? reason_word(reason) : NULL, "evidence", search->evidence, "remedy",
        search->remedy, "identity", packed->member ? identity_words[search->identity] : NULL,
        "valid_from", search->valid_from ? json_integer((json_int_t)search->valid_from) : NULL,
        "surely_from", search->surely_from ? json_integer((json_int_t)search->surely_from) : NULL,
        "steps", format_strings(search->steps, search->step_count));
}

void manifest_format(const struct manifest *manifest, struct text *json)
{
    json_t *files = memory_check(json_array());
    for (size_t i = 0; i < manifest->files.count; i++) {
        const struct packed_file *file = &manifest->files.items[i];
        json_append(files,
                    json_pack("{s:s, s:s, s:s, s:I}", "member", file->member, "path", file->path,
                              "role", role_word(file->role), "size", (json_int_t)file->size));
    }
    json_t *searches = memory_check(json_array());
    for (size_t i = 0; i < manifest->searches.count; i++)
        json_append(searches, format_search(&manifest->searches.items[i]));
    json_t *root = memory_check(json_pack(
        "{s:s, s:i, s:{s:s, s:I, s:b}, s:s*, s:o, s:o, s:o}", "format", FORMAT_NAME, "version",
        BUNDLE_VERSION, "recording", "path", manifest->recording_path, "size",
        (json_int_t)manifest->recording_size, "folder", manifest->recording_is_folder, "arch",
        manifest->arch, "hints", format_strings(manifest->hints.items, manifest->hints.count),
        "files", files, "searches", searches));
    if (manifest->guest_code)
        json_object_set_new(root, "guest_code", json_true());
    AUTO_FREE char *dump = memory_check(json_dumps(root, JSON_INDENT(1)));
    json_decref(root);
    text_format(json, "%s\n", dump);
}

void manifest_free(struct manifest *manifest)
{
    array_free(&manifest->hints);
    array_free(&manifest->files);
    array_free(&manifest->searches);
    arena_free(&manifest->arena);
}
