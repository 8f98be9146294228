#include "image/zip.h"

#include "base/lines.h"
#include "base/memory.h"

#include <elf.h>

enum {
    LOCAL_HEADER = 0x04034b50,
    DIRECTORY_ENTRY = 0x02014b50,
    DIRECTORY_END = 0x06054b50,
    ZIP64_END = 0x06064b50,
    ZIP64_LOCATOR = 0x07064b50,
};
enum { END_SIZE = 22, LOCATOR_SIZE = 20, ZIP64_FIELD = 1, FLAG_ENCRYPTED = 1 };

static uint64_t directory_offset(struct span archive, size_t end)
{
    struct reader locator = reader_at(archive, end - LOCATOR_SIZE, false);
    if (read_u32(&locator) == ZIP64_LOCATOR) {
        read_skip(&locator, 4);
        struct reader wide = reader_at(archive, read_u64(&locator), false);
        if (read_u32(&wide) == ZIP64_END) {
            read_skip(&wide, 44);
            return read_u64(&wide);
        }
    }
    struct reader narrow = reader_at(archive, end + 16, false);
    return read_u32(&narrow);
}

/* The last record of an archive is followed only by a comment, whose size it gives. */
static struct reader find_directory(struct span archive)
{
    for (size_t comment = 0; comment <= UINT16_MAX && comment + END_SIZE <= archive.size;
         comment++) {
        size_t end = archive.size - END_SIZE - comment;
        struct reader reader = reader_at(archive, end, false);
        uint32_t signature = read_u32(&reader);
        read_skip(&reader, 16);
        if (signature == DIRECTORY_END && read_u16(&reader) == comment)
            return reader_at(archive, directory_offset(archive, end), false);
    }
    return (struct reader){0};
}

struct entry {
    struct span name;
    bool is_stored;
    uint64_t size, stored_size, header;
};

/* Numbers too large for their place are in an extra field, in this order. */
static void widen(struct entry *entry, struct reader extra)
{
    uint64_t *numbers[] = {&entry->size, &entry->stored_size, &entry->header};
    while (extra.left) {
        uint16_t kind = read_u16(&extra);
        struct reader field = read_part(&extra, read_u16(&extra));
        for (size_t i = 0; kind == ZIP64_FIELD && i < COUNT_OF(numbers); i++)
            if (*numbers[i] == UINT32_MAX)
                *numbers[i] = read_u64(&field);
    }
}

static bool next_entry(struct reader *directory, struct entry *entry)
{
    if (read_u32(directory) != DIRECTORY_ENTRY)
        return false;
    read_skip(directory, 4); /* versions */
    uint16_t flags = read_u16(directory);
    entry->is_stored = !read_u16(directory) && !(flags & FLAG_ENCRYPTED);
    read_skip(directory, 8); /* the time and the checksum */
    entry->stored_size = read_u32(directory);
    entry->size = read_u32(directory);
    uint16_t name_size = read_u16(directory);
    uint16_t extra_size = read_u16(directory);
    uint16_t comment_size = read_u16(directory);
    read_skip(directory, 8); /* the disk and attributes */
    entry->header = read_u32(directory);
    entry->name = read_span(directory, name_size);
    widen(entry, read_part(directory, extra_size));
    read_skip(directory, comment_size);
    return !directory->failed;
}

/* Only the member's own header has the padding that aligns it. */
static bool open_member(struct span archive, const struct entry *entry, struct zip_member *member)
{
    struct reader reader = reader_at(archive, entry->header, false);
    uint32_t signature = read_u32(&reader);
    read_skip(&reader, 22);
    uint32_t name_size = read_u16(&reader);
    read_skip(&reader, name_size + read_u16(&reader));
    *member = (struct zip_member){entry->name, archive.size - reader.left};
    member->bytes = read_span(&reader, entry->size);
    return entry->is_stored && signature == LOCAL_HEADER && !reader.failed;
}

bool zip_holds_elf(struct span archive)
{
    struct reader reader = reader_of(archive, false);
    if (read_u32(&reader) != LOCAL_HEADER)
        return false;
    struct entry entry;
    struct zip_member member;
    for (struct reader directory = find_directory(archive); next_entry(&directory, &entry);)
        if (entry.is_stored && open_member(archive, &entry, &member) &&
            member.bytes.size >= SELFMAG && !memcmp(member.bytes.data, ELFMAG, SELFMAG))
            return true;
    return false;
}

bool zip_member_at(struct span archive, uint64_t offset, struct zip_member *member)
{
    struct entry entry;
    struct entry nearest = {0};
    for (struct reader directory = find_directory(archive); next_entry(&directory, &entry);)
        if (entry.header <= offset && entry.header >= nearest.header)
            nearest = entry;
    return open_member(archive, &nearest, member) && offset - member->offset < member->bytes.size;
}

bool zip_member_named(struct span archive, const char *name, struct zip_member *member)
{
    struct entry entry;
    for (struct reader directory = find_directory(archive); next_entry(&directory, &entry);)
        if (span_is(entry.name, name))
            return open_member(archive, &entry, member);
    return false;
}
