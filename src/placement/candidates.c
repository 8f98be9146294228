#include "placement/candidates.h"

#include "image/elf_place.h"

#include <dirent.h>

enum { FOLDER_DEPTH_LIMIT = 16, OWN_ALIGNMENT = 4096 };

static bool is_code(const struct elf_section_header *header)
{
    return (header->flags & SHF_ALLOC) && (header->flags & SHF_EXECINSTR) && header->bytes.size;
}

/* A hint can name only the first section of a name, and no name with its own punctuation. */
static void add_sections(struct candidates *candidates, struct candidate_file *file)
{
    ARRAY(struct section_place) places = {0};
    struct table seen = {0};
    uint64_t next = OWN_ALIGNMENT;
    size_t count;
    const struct elf_section_header *header = elf_image_headers(file->image, &count);
    for (; count; count--, header++) {
        if (!is_code(header) || strpbrk(header->name, "@,=") ||
            table_get(&seen, hash_string(header->name)))
            continue;
        table_add(&seen, hash_string(header->name), file);
        const char *name = arena_string(&candidates->arena, header->name);
        uint64_t end = next + header->bytes.size;
        uint64_t alignment = MAX(header->alignment & -header->alignment,
                                 file->arch->disassembly.instruction_alignment);
        array_push(&places, (struct section_place){name, next});
        array_push(&candidates->blocks,
                   (struct code_block){file, name, next, end, next, end, header->offset,
                                       MIN(alignment, OWN_ALIGNMENT)});
        next = (end | (OWN_ALIGNMENT - 1)) + 1;
    }
    file->linked = elf_place(file->contents, places.items, places.count, NULL);
    elf_image_close(file->image);
    file->image = file->linked ? elf_image_open(file->linked, NULL) : NULL;
    if (!file->image)
        candidates->blocks.count -= places.count;
    array_free(&places);
    table_free(&seen);
}

static void widen(struct code_block *block, uint64_t start, uint64_t size, uint64_t offset)
{
    if (!size || start + size < start || start + size > INT64_MAX)
        return;
    if (!block->end || start < block->start) {
        block->start = start;
        block->file_offset = offset;
    }
    block->end = MAX(block->end, start + size);
    if (size > block->text_end - block->text_start) {
        block->text_start = start;
        block->text_end = start + size;
    }
}

static void add_linked(struct candidates *candidates, struct candidate_file *file)
{
    struct code_block block = {file};
    size_t header_count;
    const struct elf_section_header *headers = elf_image_headers(file->image, &header_count);
    for (size_t i = 0; i < header_count; i++)
        if (is_code(&headers[i]))
            widen(&block, headers[i].address, headers[i].bytes.size, headers[i].offset);
    size_t count;
    const struct elf_segment *segment = elf_image_segments(file->image, &count);
    for (; !header_count && count; count--, segment++)
        if (segment->executable)
            widen(&block, segment->address, elf_image_bytes(file->image, segment->address).size,
                  segment->offset);
    if (block.end)
        array_push(&candidates->blocks, block);
}

static bool is_same_build(const struct candidate_file *a, const struct candidate_file *b)
{
    const struct build_id *id = &elf_image_facts(a->image)->build_id;
    struct span bytes = a->contents->bytes;
    return (id->size && build_id_matches(id, &elf_image_facts(b->image)->build_id)) ||
           (bytes.size == b->contents->bytes.size &&
            !memcmp(bytes.data, b->contents->bytes.data, bytes.size));
}

/* Links and stripped copies would be rivals that no sample can tell apart. */
static void supersede_copy(struct candidates *candidates, struct candidate_file *file)
{
    array_each (earlier, &candidates->files) {
        if ((*earlier)->is_superseded || !is_same_build(*earlier, file))
            continue;
        bool is_richer = file->contents->bytes.size > (*earlier)->contents->bytes.size;
        (is_richer ? *earlier : file)->is_superseded = true;
        return;
    }
}

static void close_candidate(struct candidate_file *file)
{
    array_free(&file->symbols);
    for (size_t i = 0; i < COUNT_OF(file->cfi); i++)
        cfi_free(&file->cfi[i]);
    table_free(&file->call_targets);
    table_free(&file->functions);
    table_free(&file->rules);
    arena_free(&file->arena);
    elf_image_close(file->image);
    file_close(file->linked);
    file_close(file->contents);
}

static bool add_code(struct candidates *candidates, struct candidate_file *file,
                     struct error *error)
{
    const struct elf_facts *facts = elf_image_facts(file->image);
    const struct arch *recorded = candidates->context->arch;
    file->arch = arch_by_elf(facts->machine, facts->word_size);
    if (recorded && file->arch != recorded && (!file->arch || file->arch != recorded->compat))
        return failure(error, "%s is for %s, but the recording is of %s", file->path,
                       file->arch ? file->arch->name : "another architecture", recorded->name);
    if (file->arch != recorded || facts->word_size != 8 ||
        facts->big_endian != candidates->context->info->big_endian ||
        (facts->machine != EM_X86_64 && facts->machine != EM_AARCH64))
        return failure(error, "only x86-64 and arm64 code is placed by its samples; write "
                              "FILE@BASE or FILE@.text=ADDRESS");
    size_t before = candidates->blocks.count;
    (facts->type == ET_REL ? add_sections : add_linked)(candidates, file);
    return candidates->blocks.count > before || failure(error, "%s has no code", file->path);
}

bool candidates_adopt(struct candidates *candidates, const char *path, struct file *contents,
                      struct error *error)
{
    struct candidate_file *file = ARENA_NEW(&candidates->arena, struct candidate_file);
    file->path = arena_string(&candidates->arena, path);
    file->contents = contents;
    file->image = elf_image_open(contents, error);
    if (!file->image || !add_code(candidates, file, error)) {
        close_candidate(file);
        return false;
    }
    supersede_copy(candidates, file);
    array_push(&candidates->files, file);
    return true;
}

/* `place` is where the file lies, which differs from `path` under --symfs. */
static bool add_file(struct candidates *candidates, const char *place, const char *path,
                     struct error *error)
{
    struct file *contents = file_load(place, error);
    return contents && candidates_adopt(candidates, path, contents, error);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* Returns whether it had a candidate. Links to folders are not followed. */
static bool add_folder(struct candidates *candidates, const char *place, const char *path,
                       int depth)
{
    struct dirent **entries = NULL;
    int count = scandir(place, &entries, is_visible, compare_entries);
    bool found = false;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        AUTO_FREE char *inner_place = memory_format("%s/%s", place, name);
        AUTO_FREE char *inner =
            memory_format("%s%s%s", path, ends_with(path, "/") ? "" : "/", name);
        struct stat status;
        if (lstat(inner_place, &status) == 0 && S_ISDIR(status.st_mode))
            found |=
                depth < FOLDER_DEPTH_LIMIT && add_folder(candidates, inner_place, inner, depth + 1);
        else
            found |= add_file(candidates, inner_place, inner, &(struct error){0});
        free(entries[i]);
    }
    free((void *)entries);
    return found;
}

bool candidates_add(struct candidates *candidates, const char *symfs, const char *path,
                    struct error *error)
{
    AUTO_FREE char *copy = symfs && *path == '/' ? memory_format("%s%s", symfs, path) : NULL;
    struct stat status;
    const char *place = copy && stat(copy, &status) == 0 ? copy : path;
    if (stat(place, &status) || !S_ISDIR(status.st_mode))
        return add_file(candidates, place, path, error);
    return add_folder(candidates, place, path, 0) ||
           failure(error,
                   "the folder has no ELF file with x86-64 or arm64 code for this recording");
}

void candidates_free(struct candidates *candidates)
{
    array_each (file, &candidates->files)
        close_candidate(*file);
    array_free(&candidates->files);
    array_free(&candidates->blocks);
    arena_free(&candidates->arena);
}
