#include "locate/bundle.h"

#include "base/lines.h"
#include "locate/manifest.h"
#include "locate/tarball.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { RECORDING_PART_LIMIT = 8192 };

struct bundle {
    struct manifest manifest;
    struct tarball tarball;
    ARRAY(struct file *) files;
    /* The reader wants a path, so the recording alone is unpacked by name, in a private folder. */
    char *folder;
    char *recording_path;
    ARRAY(char *) parts;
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

static bool is_recording_part(const char *name)
{
    uint64_t number;
    return strcmp(name, "data") == 0 ||
           (starts_with(name, "data.") && parse_decimal(span_of_string(name + 5), &number));
}

static int create_part(void *context, const char *member, struct error *error)
{
    struct bundle *bundle = context;
    const char *name = member + strlen(RECORDING_MEMBER_PREFIX);
    if (!starts_with(member, RECORDING_MEMBER_PREFIX) || !is_recording_part(name) ||
        bundle->parts.count >= RECORDING_PART_LIMIT)
        return -1;
    char *path = memory_format("%s/%s", bundle->folder, name);
    array_push(&bundle->parts, path);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        error_set(error, ERROR_FAILURE, "cannot unpack %s: %s", path, strerror(errno));
    return descriptor;
}

static bool create_folder(struct bundle *bundle, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *folder =
        memory_format("%s/perfatlas-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        return failure(error, "cannot create %s: %s; set TMPDIR to a writable folder", folder,
                       strerror(errno));
    bundle->folder = memory_string(folder);
    return true;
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
    if (!bundle->parts.count)
        missing = RECORDING_MEMBER_PREFIX "data";
    return !missing || failure(error, "%s lacks its member %s; pack it again", path, missing);
}

struct bundle *bundle_open(const char *path, struct error *error)
{
    struct file *packed = file_load(path, error);
    if (!packed)
        return NULL;
    struct bundle *bundle = NEW(struct bundle);
    bundle->tarball = (struct tarball){.divert = create_part, .context = bundle};
    bool opened = create_folder(bundle, error) && tarball_unpack(&bundle->tarball, packed, error) &&
                  read_manifest(bundle, path, error) && attach_files(bundle, path, error);
    file_close(packed);
    if (!opened) {
        bundle_close(bundle);
        return NULL;
    }
    bundle->recording_path =
        memory_format("%s%s", bundle->folder, bundle->manifest.recording_is_folder ? "" : "/data");
    return bundle;
}

void bundle_unlink_recording(struct bundle *bundle)
{
    array_each (part, &bundle->parts) {
        unlink(*part);
        free(*part);
    }
    array_free(&bundle->parts);
    if (bundle->folder)
        rmdir(bundle->folder);
    free(bundle->folder);
    bundle->folder = NULL;
}

void bundle_close(struct bundle *bundle)
{
    if (!bundle)
        return;
    bundle_unlink_recording(bundle);
    array_each (file, &bundle->files)
        file_close(*file);
    array_free(&bundle->files);
    manifest_free(&bundle->manifest);
    tarball_free(&bundle->tarball);
    free(bundle->recording_path);
    free(bundle);
}

const char *bundle_recording_path(const struct bundle *bundle)
{
    return bundle->recording_path;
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
