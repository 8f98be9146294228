#include "locate/archive.h"

#include "base/lines.h"
#include "base/text.h"
#include "locate/confine.h"
#include "locate/tarball.h"

struct build_id_archive {
    char *path;
    struct tarball tarball;
    struct table entries; /* by entry_key() */
};

/* Zeros that pad an id do not count. */
static uint64_t entry_key(const char *hex, const char *leaf)
{
    size_t size = strlen(hex);
    while (size && hex[size - 1] == '0')
        size--;
    return hash_mix(hash_bytes(hex, size), hash_string(leaf));
}

static bool is_hex_id(const char *name)
{
    return strlen(name) >= 16 && !name[strspn(name, "0123456789abcdef")];
}

/* Members are called PATH/ID/LEAF, or PATH/ID in old caches; the links to them are not needed. */
static void index_members(struct build_id_archive *archive)
{
    array_each (member, &archive->tarball.members) {
        const char *name = (*member)->name;
        AUTO_FREE char *folder = folder_of(name);
        if (is_hex_id(base_name(name)))
            table_put(&archive->entries, entry_key(base_name(name), ""), *member);
        else if (is_hex_id(base_name(folder)))
            table_put(&archive->entries, entry_key(base_name(folder), base_name(name)), *member);
    }
}

/* `perf archive --all` holds the recording, and the usual archive beside it. */
static bool unpack_nested(struct build_id_archive *archive, struct error *error)
{
    array_each (member, &archive->tarball.members) {
        if (!ends_with((*member)->name, ".tar.bz2"))
            continue;
        struct file *packed = tarball_file(&archive->tarball, *member, archive->path);
        struct tarball inner = {0};
        bool unpacked = tarball_unpack(&inner, packed, error);
        file_close(packed);
        tarball_free(&archive->tarball);
        archive->tarball = inner;
        index_members(archive);
        return unpacked;
    }
    return true;
}

static bool load(struct build_id_archive *archive, struct error *error)
{
    struct file *packed = file_load(archive->path, error);
    bool unpacked = packed && tarball_unpack(&archive->tarball, packed, error);
    file_close(packed);
    if (!unpacked)
        return false;
    index_members(archive);
    if (!archive->entries.count && !unpack_nested(archive, error))
        return false;
    return archive->entries.count ||
           failure(error, "%s holds no build-id cache; make it with perf archive", archive->path);
}

struct build_id_archive *build_id_archive_open(const char *path, struct error *error)
{
    struct build_id_archive *archive = NEW(struct build_id_archive);
    archive->path = memory_string(path);
    if (load(archive, error))
        return archive;
    build_id_archive_close(archive);
    return NULL;
}

void build_id_archive_close(struct build_id_archive *archive)
{
    if (!archive)
        return;
    tarball_free(&archive->tarball);
    table_free(&archive->entries);
    free(archive->path);
    free(archive);
}

struct file *build_id_archive_file(const struct build_id_archive *archive,
                                   const struct build_id *id, const char *leaf)
{
    struct build_id_text text = build_id_format(id);
    const struct tar_member *member = table_get(&archive->entries, entry_key(text.hex, leaf));
    if (!member && strcmp(leaf, "debug") != 0)
        member = table_get(&archive->entries, entry_key(text.hex, ""));
    if (!member)
        return NULL;
    AUTO_FREE char *path = memory_format("%s:%s", archive->path, member->name);
    return tarball_file(&archive->tarball, member, path);
}
