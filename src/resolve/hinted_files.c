#include "resolve/hinted_files.h"

#include "base/once.h"
#include "resolve/binary.h"
#include "resolve/segment_fit.h"

#include <inttypes.h>

struct hinted_file {
    const char *path;
    int32_t pid;
    const struct search *search;
    /* What the search found or, if it refused a changed file, that one: to tell where code lay. */
    const struct file *contents;
    struct elf_image *image; /* NULL if missing or not ELF */
    const char *problem;
    struct table sections; /* the allocated ones, by name */
};

/* A linked file wherever it lies, or a relocatable one at one set of addresses. */
struct hinted_object {
    struct object object;
    struct locator *locator;
    const struct hinted_file *file;
    const struct section_place *places;
    size_t place_count;

    struct once once;
    struct binary *binary;
};

typedef ARRAY(struct section_place) place_list;

static struct binary *binary_of(struct object *object, uint64_t *bias)
{
    struct hinted_object *hinted = CONTAINER_OF(object, struct hinted_object, object);
    if (once_begin(&hinted->once)) {
        hinted->binary = binary_open(hinted->locator, hinted->file->contents, hinted->file->path,
                                     hinted->places, hinted->place_count, NULL);
        once_end(&hinted->once);
    }
    if (bias)
        *bias = 0;
    return hinted->binary;
}

static struct naming name_hinted(struct object *object, uint64_t address)
{
    struct binary *binary = binary_of(object, NULL);
    struct naming naming = {.missing = REASON_FILE_DAMAGED, .doubt = REASON_HINTED};
    if (binary)
        naming.missing = binary_symbol(binary, address, &naming.symbol);
    return naming;
}

static size_t read_hinted(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                          size_t size, struct code_origin *origin)
{
    (void)time;
    struct binary *binary = binary_of(object, NULL);
    size_t got = binary_read(binary, address, bytes, size);
    if (!got)
        return 0;
    origin->source = object->names_source;
    if (elf_image_facts(binary_image(binary))->type == ET_REL)
        origin->caveat =
            "the object is not relocated, so its references differ from those that ran";
    return got;
}

static void destroy_hinted(struct object *object)
{
    struct hinted_object *hinted = CONTAINER_OF(object, struct hinted_object, object);
    binary_close(hinted->binary);
    free(hinted);
}

static const struct object_ops hinted_ops = {
    .name = name_hinted,
    .read = read_hinted,
    .binary = binary_of,
    .each_symbol = each_symbol_of_binary,
    .destroy = destroy_hinted,
};

static const struct object_ops changed_ops = {.name = name_nothing, .destroy = destroy_hinted};

void hinted_files_free(struct hinted_files *files)
{
    struct hinted_file *file;
    for (size_t at = 0; (file = table_next(&files->files, &at));) {
        elf_image_close(file->image);
        table_free(&file->sections);
    }
    table_free(&files->files);
    table_free(&files->objects);
    arena_free(&files->arena);
}

static bool is_same_file(const void *value, const void *wanted)
{
    const struct hinted_file *a = value;
    const struct hinted_file *b = wanted;
    return a->pid == b->pid && same_string(a->path, b->path);
}

static bool is_section_named(const void *value, const void *wanted)
{
    return same_string(((const struct elf_section_header *)value)->name, wanted);
}

static const struct elf_section_header *section_named(const struct hinted_file *file,
                                                      const char *name)
{
    return table_find(&file->sections, hash_string(name), is_section_named, name);
}

static void open_file(struct hinted_files *files, struct hinted_file *file)
{
    struct error error;
    file->image = elf_image_open(file->contents, &error);
    if (!file->image) {
        file->problem = arena_string(&files->arena, error.message);
        return;
    }
    size_t count;
    const struct elf_section_header *headers = elf_image_headers(file->image, &count);
    for (size_t i = 0; i < count; i++) {
        if ((headers[i].flags & SHF_ALLOC) && !section_named(file, headers[i].name))
            table_add(&file->sections, hash_string(headers[i].name), (void *)&headers[i]);
    }
}

static void seek_file(struct locator *locator, struct hinted_file *file, const struct file *log)
{
    struct wanted_file wanted = {
        .role = ROLE_HINTED, .path = file->path, .pid = file->pid, .log = log};
    file->search = locate(locator, &wanted);
    file->contents = file->search->found.file;
    if (file->search->failure == REASON_FILE_CHANGED)
        file->contents =
            locate(locator, &(struct wanted_file){.role = ROLE_HINTED, .path = file->path})
                ->found.file;
}

struct hinted_file *hinted_files_find(struct hinted_files *files, const char *path, int32_t pid,
                                      const struct file *log, struct error *error)
{
    LOCKED(&files->lock);
    struct hinted_file key = {.path = path, .pid = pid};
    uint64_t hash = hash_mix(hash_string(path), (uint32_t)pid);
    struct hinted_file *file = table_find(&files->files, hash, is_same_file, &key);
    if (!file) {
        key.path = arena_string(&files->arena, path);
        seek_file(resolver_context(files->resolver)->locator, &key, log);
        file = arena_copy(&files->arena, &key, sizeof key);
        table_add(&files->files, hash, file);
        if (file->contents)
            open_file(files, file);
    }
    if (file->contents)
        return file;
    AUTO_TEXT struct text tried = {0};
    for (size_t i = 0; i < file->search->step_count; i++)
        text_format(&tried, "%s%s", i ? "; " : " (", file->search->steps[i]);
    error_set(error, ERROR_FAILURE, "cannot open %s%s%s", path, text_string(&tried),
              tried.size ? ")" : "");
    return NULL;
}

static bool check_architecture(const struct resolver_context *context,
                               const struct hinted_file *file, struct error *error)
{
    const struct elf_facts *facts = elf_image_facts(file->image);
    const struct arch *arch = arch_by_elf(facts->machine, facts->word_size);
    if (context->arch && (!arch || (arch != context->arch && arch != context->arch->compat)))
        return failure(error, "%s is for %s, but the recording is of %s", file->path,
                       arch ? arch->name : "another architecture", context->arch->name);
    return facts->big_endian == context->info->big_endian ||
           failure(error, "%s has another byte order than the recording", file->path);
}

static bool is_same_object(const void *value, const void *wanted)
{
    const struct hinted_object *a = value;
    const struct hinted_object *b = wanted;
    bool same = a->file->contents == b->file->contents &&
                a->file->search->failure == b->file->search->failure &&
                same_string(a->file->path, b->file->path) && a->place_count == b->place_count;
    for (size_t i = 0; same && i < a->place_count; i++)
        same = a->places[i].address == b->places[i].address &&
               same_string(a->places[i].name, b->places[i].name);
    return same;
}

static struct object *object_of(struct hinted_files *files, const struct hinted_file *file,
                                const struct section_place *places, size_t count)
{
    struct hinted_object key = {.file = file, .places = places, .place_count = count};
    uint64_t hash = hash_string(file->path);
    for (size_t i = 0; i < count; i++)
        hash = hash_mix(hash, places[i].address);
    struct hinted_object *hinted = table_find(&files->objects, hash, is_same_object, &key);
    if (hinted)
        return &hinted->object;

    const struct elf_facts *facts = elf_image_facts(file->image);
    const char *shown = printable(&files->arena, file->path);
    hinted = NEW(struct hinted_object);
    *hinted = key;
    hinted->places = arena_copy(&files->arena, places, count * sizeof *places);
    hinted->locator = resolver_context(files->resolver)->locator;
    hinted->object = (struct object){
        .ops = &hinted_ops,
        .kind = OBJECT_FILE,
        .path = shown,
        .name = base_name(shown),
        .recorded_path = shown,
        .build_id = facts->build_id,
        .arch = arch_by_elf(facts->machine, facts->word_size),
        .big_endian = facts->big_endian,
        .search = file->search,
        .names_source = printable(&files->arena, facts->file->path),
    };
    if (file->search->failure) {
        hinted->object.ops = &changed_ops;
        hinted->object.missing = file->search->failure;
        hinted->object.build_id = (struct build_id){0};
        hinted->object.names_source = NULL;
    }
    resolver_adopt(files->resolver, &hinted->object);
    table_add(&files->objects, hash, hinted);
    return &hinted->object;
}

/* The part of a segment or section that lies in the hint's range of the file; it may be empty. */
static struct hinted_piece piece_in_range(const struct hint *hint, uint64_t offset, uint64_t size)
{
    uint64_t first = MAX(offset, hint->offset);
    uint64_t end = MAX(first, MIN(offset + size, hint->offset + hint->length));
    uint64_t start = hint->start + (first - hint->offset);
    return (struct hinted_piece){
        .start = start, .end = start + (end - first), .file_offset = first};
}

static void add_piece(hinted_piece_list *pieces, struct hinted_piece piece)
{
    if (piece.start < piece.end)
        array_push(pieces, piece);
}

static void place_segments(const struct hinted_file *file, const struct hint *given,
                           hinted_piece_list *pieces)
{
    /* A loader that protects each segment apart leaves a mapping of just the code's length. */
    struct hint whole = *given;
    const struct hint *hint = &whole;
    if (hint->form == HINT_RANGE && !hint->has_offset)
        whole.offset = offset_of_code_with_length(file->image, hint->length);
    size_t count;
    const struct elf_segment *segment = elf_image_segments(file->image, &count);
    for (; count; count--, segment++) {
        uint64_t start = hint->start + segment->address;
        struct hinted_piece piece = {
            .start = start, .end = start + segment->memory_size, .file_offset = segment->offset};
        if (hint->form == HINT_RANGE)
            piece = piece_in_range(hint, segment->offset, segment->file_size);
        piece.object_address = segment->address + (piece.file_offset - segment->offset);
        add_piece(pieces, piece);
    }
}

/* A relocatable object that was copied as it lies in its file. */
static void place_section_range(const struct hinted_file *file, const struct hint *hint,
                                hinted_piece_list *pieces, place_list *places)
{
    size_t count;
    const struct elf_section_header *header = elf_image_headers(file->image, &count);
    for (; count; count--, header++) {
        struct hinted_piece piece = piece_in_range(hint, header->offset, header->bytes.size);
        if (piece.start == piece.end || section_named(file, header->name) != header)
            continue;
        piece.object_address = piece.start;
        add_piece(pieces, piece);
        array_push(places, (struct section_place){header->name,
                                                  hint->start + header->offset - hint->offset});
    }
}

static bool place_sections(const struct hinted_file *file, const struct hint *hint,
                           hinted_piece_list *pieces, place_list *places, struct error *error)
{
    struct table placed = {0};
    const char *complaint = NULL;
    const struct section_place *place = hint->sections;
    for (; !complaint && place < hint->sections + hint->section_count; place++) {
        const struct elf_section_header *header = section_named(file, place->name);
        if (!header) {
            complaint = "has no loadable section";
        } else if (table_get(&placed, (uintptr_t)header)) {
            complaint = "is given two addresses for";
        } else {
            table_add(&placed, (uintptr_t)header, places);
            array_push(places, (struct section_place){header->name, place->address});
            add_piece(pieces, (struct hinted_piece){place->address, place->address + header->size,
                                                    NULL, place->address, header->offset});
        }
    }
    table_free(&placed);
    return !complaint || failure(error, "%s %s %s", file->path, complaint, place[-1].name);
}

static bool lay_out(const struct hinted_file *file, const struct hint *hint,
                    hinted_piece_list *pieces, place_list *places, struct error *error)
{
    bool relocatable = elf_image_facts(file->image)->type == ET_REL;
    if (relocatable && hint->form == HINT_BASE)
        return failure(error, "%s is a relocatable object; place its sections: %s@.text=%" PRIx64,
                       file->path, file->path, hint->start);
    if (!relocatable && hint->form == HINT_SECTIONS)
        return failure(error, "%s is already linked; write FILE@BASE or FILE@START,LENGTH[,OFFSET]",
                       file->path);
    if (hint->form == HINT_SECTIONS)
        return place_sections(file, hint, pieces, places, error);
    if (relocatable)
        place_section_range(file, hint, pieces, places);
    else
        place_segments(file, hint, pieces);
    return true;
}

bool hinted_files_place(struct hinted_files *files, struct hinted_file *file,
                        const struct hint *hint, hinted_piece_list *pieces, struct error *error)
{
    if (!file->image)
        return failure(error, "%s", file->problem);
    if (!check_architecture(resolver_context(files->resolver), file, error))
        return false;
    size_t first = pieces->count;
    place_list places = {0};
    bool placed =
        lay_out(file, hint, pieces, &places, error) &&
        (pieces->count > first || failure(error, "it covers no loadable byte of %s", file->path));
    if (placed) {
        LOCKED(&files->lock);
        struct object *object = object_of(files, file, places.items, places.count);
        for (size_t i = first; i < pieces->count; i++)
            pieces->items[i].object = object;
    } else {
        pieces->count = first;
    }
    array_free(&places);
    return placed;
}
