#include "locate/bundle.h"

#include "base/lines.h"
#include "locate/manifest.h"
#include "locate/tarball.h"

#include <unistd.h>

enum { RECORDING_PART_LIMIT = 8192 };

struct bundle {
    struct manifest manifest;
    struct tarball tarball;
    ARRAY(struct file *) files;
    /* Unnamed files with the recording: data, data.0 and so on; -1 for one that has not come. */
    ARRAY(int) parts;
};

bool bundle_detect(const char *path)
{
    static const uint8_t zstd_magic[] = {0x28, 0xb5, 0x2f, 0xfd};
    struct stat status;
    int descriptor = file_open_regular(path, &status, NULL);
    if (descriptor < 0)
        return false;
    uint8_t start[sizeof zstd_magic];
    struct file *file = NULL;
    if (pread(descriptor, start, sizeof start, 0) == sizeof start &&
        memcmp(start, zstd_magic, sizeof start) == 0)
        file = file_load_descriptor(descriptor, path, NULL);
    close(descriptor);
    bool is_bundle = file && (ends_with(path, ".atlas") || tarball_detect(file->bytes));
    file_close(file);
    return is_bundle;
}

/* The place of a member among the parts; false if it is none of them. */
static bool part_index(const char *member, size_t *index)
{
    uint64_t number = 0;
    bool is_numbered = starts_with(member, RECORDING_MEMBER_PREFIX "data.") &&
                       parse_decimal(span_of_string(strrchr(member, '.') + 1), &number) &&
                       number < RECORDING_PART_LIMIT;
    *index = is_numbered ? (size_t)number + 1 : 0;
    return is_numbered || same_string(member, RECORDING_MEMBER_PREFIX "data");
}

static int create_part(void *context, const char *member, struct error *error)
{
    struct bundle *bundle = context;
    size_t index;
    if (!part_index(member, &index))
        return -1;
    while (bundle->parts.count <= index)
        array_push(&bundle->parts, -1);
    if (bundle->parts.items[index] >= 0)
        return -1;
    file_allow_more(index > 0);
    bundle->parts.items[index] = file_open_scratch(error);
    return bundle->parts.items[index];
}

static bool check_parts(const struct bundle *bundle, const char *path, struct error *error)
{
    size_t whole = 0;
    while (whole < bundle->parts.count && bundle->parts.items[whole] >= 0)
        whole++;
    if (whole && whole == bundle->parts.count)
        return true;
    AUTO_FREE char *name = whole ? memory_format("data.%zu", whole - 1) : memory_string("data");
    return failure(error, "%s lacks its member " RECORDING_MEMBER_PREFIX "%s; pack it again", path,
                   name);
}

static bool read_manifest(struct bundle *bundle, const char *path, struct error *error)
{
    const struct tar_member *member = tarball_member(&bundle->tarball, MANIFEST_MEMBER);
    if (!member)
        return failure(error,
                       "%s is a tar archive without a " MANIFEST_MEMBER ", not a bundle; unpack it "
                       "with tar, or make a bundle with perfatlas pack",
                       path);
    struct file *json = tarball_file(&bundle->tarball, member, path);
    bool parsed = manifest_parse(&bundle->manifest, json->bytes, path, error);
    file_close(json);
    return parsed;
}

static int compare_searches(const void *left, const void *right)
{
    const struct packed_search *a = left;
    const struct packed_search *b = right;
    int order = strcmp(a->key, b->key);
    if (order || !a->member || !b->member)
        return order ? order : ORDER(!a->member, !b->member);
    return strcmp(a->member, b->member);
}

static bool attach_files(struct bundle *bundle, const char *path, struct error *error)
{
    struct table by_member = {0};
    array_each (packed, &bundle->manifest.files) {
        const struct tar_member *member = tarball_member(&bundle->tarball, packed->member);
        if (!member)
            continue;
        struct file *file = tarball_file(&bundle->tarball, member, packed->path);
        array_push(&bundle->files, file);
        table_put(&by_member, hash_string(packed->member), file);
    }
    const char *missing = NULL;
    array_each (packed, &bundle->manifest.searches)
        if (packed->member &&
            !(packed->search.found.file = table_get(&by_member, hash_string(packed->member))))
            missing = packed->member;
    table_free(&by_member);
    array_sort(&bundle->manifest.searches, compare_searches);
    return !missing || failure(error, "%s lacks its member %s; pack it again", path, missing);
}

struct bundle *bundle_open(const char *path, struct error *error)
{
    struct file *packed = file_load(path, error);
    if (!packed)
        return NULL;
    struct bundle *bundle = NEW(struct bundle);
    bundle->tarball = (struct tarball){.divert = create_part, .context = bundle};
    bool opened = tarball_unpack(&bundle->tarball, packed, error) &&
                  read_manifest(bundle, path, error) && check_parts(bundle, path, error) &&
                  attach_files(bundle, path, error);
    file_close(packed);
    if (!opened) {
        bundle_close(bundle);
        return NULL;
    }
    return bundle;
}

void bundle_close(struct bundle *bundle)
{
    if (!bundle)
        return;
    array_each (part, &bundle->parts)
        if (*part >= 0)
            close(*part);
    array_free(&bundle->parts);
    array_each (file, &bundle->files)
        file_close(*file);
    array_free(&bundle->files);
    manifest_free(&bundle->manifest);
    tarball_free(&bundle->tarball);
    free(bundle);
}

const int *bundle_recording(const struct bundle *bundle, size_t *count)
{
    *count = bundle->parts.count;
    return bundle->parts.items;
}

const string_list *bundle_hints(const struct bundle *bundle)
{
    return &bundle->manifest.hints;
}

const char *bundle_arch(const struct bundle *bundle)
{
    return bundle->manifest.arch;
}

const struct manifest *bundle_manifest(const struct bundle *bundle)
{
    return &bundle->manifest;
}

const struct packed_search *bundle_searches(const struct bundle *bundle, const char *key,
                                            size_t *count)
{
    const struct packed_search *items = bundle->manifest.searches.items;
    size_t total = bundle->manifest.searches.count;
    size_t low = 0;
    for (size_t high = total; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(items[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < total && strcmp(items[low + *count].key, key) == 0;)
        ++*count;
    return *count ? items + low : NULL;
}
