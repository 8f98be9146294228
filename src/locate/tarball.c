#include "locate/tarball.h"

#include "base/libarchive.h"
#include "base/text.h"

#include <unistd.h>

enum {
    MEMBER_LIMIT = 1 << 20,
    /* An archive may grow to this many times its size, plus the allowance. */
    EXPANSION_LIMIT = 2000,
    EXPANSION_ALLOWANCE = 256 << 20,
    MEMBER_ALIGNMENT = 64,
    BUFFER_SIZE = 256 << 10,
};

struct unpacking {
    struct tarball *tarball;
    struct archive *archive;
    const char *path;
    int scratch;
    uint64_t scratch_size;
    uint64_t room;
    char *buffer;
};

static struct archive *open_archive(struct span packed)
{
    struct archive *archive = memory_check(libarchive.read_new());
    libarchive.read_support_filter_zstd(archive);
    libarchive.read_support_filter_bzip2(archive);
    libarchive.read_support_filter_gzip(archive);
    libarchive.read_support_filter_xz(archive);
    libarchive.read_support_format_tar(archive);
    /* This reads on past the tar's end, to where the compressor put its checksum. */
    libarchive.read_set_format_option(archive, "tar", "read_concatenated_archives", "1");
    libarchive.read_open_memory(archive, packed.data, packed.size);
    return archive;
}

bool tarball_detect(struct span packed)
{
    /* Unpacking will then say what is missing. */
    if (!libarchive_load("", NULL))
        return true;
    struct archive *archive = open_archive(packed);
    struct archive_entry *entry;
    bool is_tar = !libarchive.error_number(archive) &&
                  libarchive.read_next_header(archive, &entry) >= ARCHIVE_WARN;
    libarchive.read_free(archive);
    return is_tar;
}

static bool damage(const struct unpacking *unpacking, struct error *error)
{
    const char *cause = libarchive.error_string(unpacking->archive);
    return failure(error, "%s is damaged, cut short or not a tar archive (%s); copy it again",
                   unpacking->path, cause ? cause : "no data");
}

static bool copy_data(struct unpacking *unpacking, int descriptor, uint64_t *size,
                      struct error *error)
{
    for (*size = 0;;) {
        la_ssize_t got = libarchive.read_data(unpacking->archive, unpacking->buffer, BUFFER_SIZE);
        if (got <= 0)
            return got == 0 || damage(unpacking, error);
        if ((uint64_t)got > unpacking->room)
            return failure(error, "%s expands to more than %d times its size; unpack it with tar",
                           unpacking->path, EXPANSION_LIMIT);
        unpacking->room -= (uint64_t)got;
        *size += (uint64_t)got;
        if (!file_write(descriptor, "a scratch file in TMPDIR", unpacking->buffer, (size_t)got,
                        error))
            return false;
    }
}

static const char *plain_name(const char *name)
{
    while (starts_with(name, "./"))
        name += 2;
    return name;
}

static void add_member(struct tarball *tarball, const char *name, struct tar_member facts)
{
    if (tarball_member(tarball, name))
        return;
    struct tar_member *member = ARENA_NEW(&tarball->arena, struct tar_member);
    *member = facts;
    member->name = arena_string(&tarball->arena, name);
    array_push(&tarball->members, member);
    table_add(&tarball->by_name, hash_string(name), member);
}

static bool unpack_member(struct unpacking *unpacking, struct archive_entry *entry,
                          struct error *error)
{
    static const char padding[MEMBER_ALIGNMENT];
    struct tarball *tarball = unpacking->tarball;
    const char *name = libarchive.entry_pathname(entry);
    const char *link = libarchive.entry_hardlink(entry);
    name = plain_name(name ? name : "");
    const struct tar_member *original = link ? tarball_member(tarball, plain_name(link)) : NULL;
    if (original)
        add_member(tarball, name, *original);
    if (link || libarchive.entry_filetype(entry) != AE_IFREG)
        return true;

    struct tar_member member = {
        .offset = unpacking->scratch_size,
        .modified = {libarchive.entry_mtime(entry), libarchive.entry_mtime_nsec(entry)},
    };
    error->kind = ERROR_NONE;
    int diverted = tarball->divert ? tarball->divert(tarball->context, name, error) : -1;
    if (diverted >= 0) {
        bool copied = copy_data(unpacking, diverted, &member.size, error);
        futimens(diverted, (struct timespec[]){member.modified, member.modified});
        return copied;
    }
    if (error->kind || !copy_data(unpacking, unpacking->scratch, &member.size, error))
        return false;
    add_member(tarball, name, member);
    size_t gap = -member.size % MEMBER_ALIGNMENT;
    unpacking->scratch_size += member.size + gap;
    return file_write(unpacking->scratch, "a scratch file in TMPDIR", padding, gap, error);
}

static bool unpack_members(struct unpacking *unpacking, struct error *error)
{
    if (libarchive.error_number(unpacking->archive))
        return damage(unpacking, error);
    for (size_t count = 0; count < MEMBER_LIMIT; count++) {
        struct archive_entry *entry;
        int status = libarchive.read_next_header(unpacking->archive, &entry);
        if (status == ARCHIVE_EOF)
            return true;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return damage(unpacking, error);
        if (!unpack_member(unpacking, entry, error))
            return false;
    }
    return failure(error, "%s has more than %d members", unpacking->path, MEMBER_LIMIT);
}

bool tarball_unpack(struct tarball *tarball, const struct file *packed, struct error *error)
{
    if (!libarchive_load(packed->path, error))
        return false;
    int scratch = file_open_scratch(error);
    if (scratch < 0)
        return false;
    AUTO_FREE char *buffer = memory_resize(NULL, BUFFER_SIZE, 1);
    struct unpacking unpacking = {
        .tarball = tarball,
        .archive = open_archive(packed->bytes),
        .path = packed->path,
        .scratch = scratch,
        .room = (uint64_t)packed->bytes.size * EXPANSION_LIMIT + EXPANSION_ALLOWANCE,
        .buffer = buffer,
    };
    struct error cause = {0};
    if (unpack_members(&unpacking, &cause) && lseek(scratch, 0, SEEK_SET) == 0)
        tarball->contents = file_load_descriptor(scratch, packed->path, &cause);
    libarchive.read_free(unpacking.archive);
    close(scratch);
    return tarball->contents || failure(error, "%s", cause.message);
}

void tarball_free(struct tarball *tarball)
{
    file_close(tarball->contents);
    array_free(&tarball->members);
    table_free(&tarball->by_name);
    arena_free(&tarball->arena);
}

static bool has_name(const void *member, const void *name)
{
    return strcmp(((const struct tar_member *)member)->name, name) == 0;
}

const struct tar_member *tarball_member(const struct tarball *tarball, const char *name)
{
    return table_find(&tarball->by_name, hash_string(name), has_name, name);
}

struct file *tarball_file(const struct tarball *tarball, const struct tar_member *member,
                          const char *path)
{
    struct reader reader = reader_at(tarball->contents->bytes, member->offset, false);
    struct file *file = file_borrow(path, read_span(&reader, member->size));
    file->whole = file_hold(tarball->contents);
    file->status.st_mtim = member->modified;
    return file;
}
