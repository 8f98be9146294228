/*
 * Unmapping leaves no record. So anonymous code over a library's text may as well be a JIT's, in
 * the hole that dlclose() left, and there must be a sign that the library was still loaded.
 */
#include "resolve/remapped.h"

#include "resolve/binary.h"

#include <limits.h>

enum { HUGE_PAGE = 2 << 20, LARGEST_PAGE = 64 << 10, REGION_LIMIT = 8192 };

void remapped_free(struct remapped *remapped)
{
    table_free(&remapped->verdicts);
    arena_free(&remapped->arena);
}

static struct elf_image *image_of(struct remapped *remapped, const struct mapping *mapping)
{
    struct place place = {0};
    user_files_place(remapped->files, mapping, mapping->start, &place);
    uint64_t bias;
    struct binary *binary = object_binary(place.object, &bias);
    return binary ? binary_image(binary) : NULL;
}

static bool is_file_text(const struct mapping *mapping)
{
    return mapping && mapping->executable && mapping->backing->kind == BACKING_FILE;
}

/* The hashes of the base names in the file's dynamic entries with this tag. */
typedef ARRAY(uint64_t) hash_list;

static void add_dynamic_names(struct elf_image *image, uint64_t tag, hash_list *names)
{
    struct elf_section dynamic;
    struct elf_section strings;
    if (!image || !elf_image_section(image, ".dynamic", &dynamic) ||
        !elf_image_section(image, ".dynstr", &strings))
        return;
    const struct elf_facts *facts = elf_image_facts(image);
    struct reader entries = reader_of(dynamic.bytes, facts->big_endian);
    for (uint64_t found; (found = read_word(&entries, facts->word_size));) {
        struct reader name = reader_at(strings.bytes, read_word(&entries, facts->word_size), false);
        name.left = MIN(name.left, PATH_MAX);
        if (found == tag)
            array_push(names, hash_string(base_name(read_string(&name))));
    }
}

/* Maps each name that a loaded file answers to, to its mapping. Returns the program's, or NULL. */
static const struct mapping *name_loaded_files(struct remapped *remapped,
                                               const struct user_space *user,
                                               const struct mapping *library, struct table *by_name)
{
    const struct mapping *program = NULL;
    size_t visited = 0;
    regions_each (region, user->regions) {
        const struct mapping *mapping = region->mapping;
        mapping = mapping->replaced ? mapping->replaced : mapping;
        if (++visited > REGION_LIMIT)
            break;
        if (!is_file_text(mapping) || mapping->time > library->time)
            continue;
        program = mapping->is_program ? mapping : program;
        hash_list names = {0};
        array_push(&names, hash_string(base_name(mapping->backing->path)));
        add_dynamic_names(image_of(remapped, mapping), DT_SONAME, &names);
        array_each (name, &names) {
            const struct mapping *other = table_get(by_name, *name);
            if (!other || mapping->time < other->time)
                table_put(by_name, *name, (void *)mapping);
        }
        array_free(&names);
    }
    return program;
}

/* What the program needs, directly or not, stays loaded for good. */
static bool is_needed(struct remapped *remapped, const struct user_space *user,
                      const struct mapping *library)
{
    struct table by_name = {0};
    hash_list wanted = {0};
    const struct mapping *program = name_loaded_files(remapped, user, library, &by_name);
    if (program)
        add_dynamic_names(image_of(remapped, program), DT_NEEDED, &wanted);
    bool needed = false;
    for (size_t i = 0; !needed && i < wanted.count; i++) {
        const struct mapping *mapping = table_get(&by_name, wanted.items[i]);
        if (!mapping)
            continue;
        table_remove(&by_name, wanted.items[i]);
        needed = mapping->backing == library->backing &&
                 mapping->start - mapping->offset == library->start - library->offset;
        add_dynamic_names(image_of(remapped, mapping), DT_NEEDED, &wanted);
    }
    array_free(&wanted);
    table_free(&by_name);
    return needed;
}

static bool stays_loaded(struct remapped *remapped, const struct user_space *user,
                         const struct mapping *library)
{
    /* Mappings do not keep their addresses. */
    uint64_t key = hash_mix((uintptr_t)library->backing, (uint32_t)user->process->pid);
    key = hash_mix(hash_mix(key, library->start), library->time);
    LOCKED(&remapped->lock);
    bool *verdict = table_get(&remapped->verdicts, key);
    if (!verdict) {
        verdict = ARENA_NEW(&remapped->arena, bool);
        *verdict = is_needed(remapped, user, library);
        table_add(&remapped->verdicts, key, verdict);
    }
    return *verdict;
}

/* A remapper takes every whole huge page of the text, which an allocator does only by chance. */
static bool takes_all_huge_pages(const struct mapping *anonymous, const struct mapping *text)
{
    return !anonymous->writable && anonymous->start % HUGE_PAGE == 0 &&
           anonymous->end % HUGE_PAGE == 0 && anonymous->start - text->start < HUGE_PAGE &&
           text->end - anonymous->end < HUGE_PAGE;
}

/* A piece of a file's text that was there when recording began, and that touches `edge`. */
static const struct mapping *early_text_at(const struct user_space *user, uint64_t address,
                                           uint64_t edge)
{
    const struct mapping *mapping = regions_find(user->regions, address);
    return is_file_text(mapping) && !mapping->time &&
                   (mapping->end == edge || mapping->start == edge)
               ? mapping
               : NULL;
}

/* Whether the addresses from `start` to `end` are just one executable segment of the file. */
static bool spans_segment(struct remapped *remapped, const struct mapping *text, uint64_t start,
                          uint64_t end)
{
    struct elf_image *image = image_of(remapped, text);
    size_t count = 0;
    const struct elf_segment *segment = image ? elf_image_segments(image, &count) : NULL;
    uint64_t first = mapping_file_offset(text, start);
    uint64_t last = mapping_file_offset(text, end);
    for (; count && first < last; count--, segment++) {
        if (segment->executable && segment->offset - first < LARGEST_PAGE &&
            last - (segment->offset + segment->file_size) < LARGEST_PAGE &&
            mapping_file_offset(text, text->start) < segment->offset + segment->file_size &&
            mapping_file_offset(text, text->end) > segment->offset)
            return true;
    }
    return false;
}

/* For text that was remapped before recording began: all that is listed then is there at once. */
static const struct mapping *text_around(struct remapped *remapped, const struct user_space *user,
                                         const struct mapping *anonymous)
{
    const struct mapping *below = early_text_at(user, anonymous->start - 1, anonymous->start);
    const struct mapping *above = early_text_at(user, anonymous->end, anonymous->end);
    if (below && above && below->backing == above->backing &&
        mapping_file_offset(below, above->start) == above->offset)
        return below;
    if (below && spans_segment(remapped, below, below->start, anonymous->end))
        return below;
    return above && spans_segment(remapped, above, anonymous->start, above->end) ? above : NULL;
}

const struct mapping *remapped_text(struct remapped *remapped, const struct user_space *user,
                                    const struct mapping *anonymous, uint64_t address)
{
    const struct mapping *text = anonymous->replaced;
    if (!text)
        return anonymous->time ? NULL : text_around(remapped, user, anonymous);
    if (address < text->start || address >= text->end)
        return NULL;
    return text->is_program || takes_all_huge_pages(anonymous, text) ||
                   stays_loaded(remapped, user, text)
               ? text
               : NULL;
}
