#include "output/pprof/catalog.h"

#define PAGE_MASK UINT64_C(0xfff)

struct numbered_string {
    int64_t number;
    char text[];
};

/*
 * Processes map an object at many addresses, so addresses are the object's own, and a mapping is
 * each part of it in which those keep one distance from file offsets.
 */
struct segment {
    const struct site_object *object;
    uint64_t distance;
    Pprof__Mapping mapping;
};

void catalog_free(struct catalog *catalog)
{
    array_free(&catalog->strings);
    array_free(&catalog->functions);
    array_free(&catalog->locations);
    array_free(&catalog->mappings);
    array_free(&catalog->location_of_site);
    table_free(&catalog->string_table);
    table_free(&catalog->function_table);
    table_free(&catalog->mapping_table);
    text_free(&catalog->name);
    arena_free(&catalog->arena);
}

static bool has_text(const void *string, const void *text)
{
    return same_string(((const struct numbered_string *)string)->text, text);
}

int64_t catalog_string(struct catalog *catalog, const char *string)
{
    if (!catalog->strings.count)
        array_push(&catalog->strings, arena_string(&catalog->arena, ""));
    if (!string || !*string)
        return 0;
    size_t size = strlen(string);
    uint64_t hash = hash_bytes(string, size);
    struct numbered_string *known = table_find(&catalog->string_table, hash, has_text, string);
    if (!known) {
        known = arena_new(&catalog->arena, 1, sizeof *known + size + 1);
        known->number = (int64_t)catalog->strings.count;
        array_push(&catalog->strings, memcpy(known->text, string, size));
        table_add(&catalog->string_table, hash, known);
    }
    return known->number;
}

static bool is_same_function(const void *value, const void *wanted)
{
    const Pprof__Function *a = value, *b = wanted;
    return a->name == b->name && a->raw_name == b->raw_name && a->file == b->file &&
           a->start_line == b->start_line;
}

static uint64_t function_id(struct catalog *catalog, const struct site *site)
{
    Pprof__Function wanted = PPROF__FUNCTION__INIT;
    catalog->name.size = 0;
    site_function_add_label(&catalog->name, site_function(site));
    wanted.id = catalog->functions.count + 1;
    wanted.name = catalog_string(catalog, text_string(&catalog->name));
    wanted.raw_name = site->raw_name ? catalog_string(catalog, site->raw_name) : wanted.name;
    wanted.file = catalog_string(catalog, site->line.file);
    wanted.start_line = (int64_t)site->start_line;

    uint64_t hash = hash_mix((uint64_t)wanted.raw_name, (uint64_t)wanted.file << 32);
    Pprof__Function *function =
        table_find(&catalog->function_table, hash, is_same_function, &wanted);
    if (!function) {
        function = arena_copy(&catalog->arena, &wanted, sizeof wanted);
        table_add(&catalog->function_table, hash, function);
        array_push(&catalog->functions, function);
    }
    return function->id;
}

static bool is_same_segment(const void *value, const void *wanted)
{
    const struct segment *a = value, *b = wanted;
    return a->object == b->object && a->distance == b->distance;
}

static Pprof__Mapping next_mapping(struct catalog *catalog, const char *path, const char *build_id)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = catalog->mappings.count + 1;
    mapping.path = catalog_string(catalog, path);
    mapping.build_id = catalog_string(catalog, build_id);
    /* Even where it has none, so that no reader guesses names from a file of that path. */
    mapping.has_functions = true;
    return mapping;
}

void catalog_unused_mapping(struct catalog *catalog, const char *path, const char *build_id)
{
    Pprof__Mapping mapping = next_mapping(catalog, path, build_id);
    array_push(&catalog->mappings, arena_copy(&catalog->arena, &mapping, sizeof mapping));
}

static Pprof__Mapping *mapping_of(struct catalog *catalog, const struct site *site)
{
    /* A return address is looked up one byte back, whichever its offset is. */
    uint64_t distance = (site->address - site->file_offset + 1) & ~UINT64_C(1);
    struct segment wanted = {site->object, distance, PPROF__MAPPING__INIT};
    uint64_t hash = hash_mix((uintptr_t)site->object, distance);
    struct segment *segment = table_find(&catalog->mapping_table, hash, is_same_segment, &wanted);
    if (!segment) {
        wanted.mapping = next_mapping(catalog, site->object->path, site->object->build_id);
        wanted.mapping.start = UINT64_MAX;
        segment = arena_copy(&catalog->arena, &wanted, sizeof wanted);
        table_add(&catalog->mapping_table, hash, segment);
        array_push(&catalog->mappings, &segment->mapping);
    }
    Pprof__Mapping *mapping = &segment->mapping;
    mapping->start = MIN(mapping->start, site->address & ~PAGE_MASK);
    mapping->end = MAX(mapping->end, saturating_sum(site->address | PAGE_MASK, 1));
    if (site->object->kind == OBJECT_FILE || site->object->kind == OBJECT_VDSO)
        mapping->file_offset = mapping->start - distance;
    return mapping;
}

static Pprof__Line *make_line(struct catalog *catalog, const struct site *site,
                              Pprof__Mapping *mapping)
{
    Pprof__Line *line = ARENA_NEW(&catalog->arena, Pprof__Line);
    pprof__line__init(line);
    line->function_id = function_id(catalog, site);
    line->number = (int64_t)site->line.number;
    mapping->has_files |= site->line.file != NULL;
    mapping->has_lines |= site->line.number != 0;
    mapping->has_inlined |= catalog->with_inlined && site->line.file;
    return line;
}

uint64_t catalog_location(struct catalog *catalog, const struct site *site)
{
    uint64_t *id = array_at(&catalog->location_of_site, interned_id(site));
    if (*id)
        return *id;
    Pprof__Mapping *mapping = mapping_of(catalog, site);
    Pprof__Location *location = ARENA_NEW(&catalog->arena, Pprof__Location);
    pprof__location__init(location);
    array_push(&catalog->locations, location);
    location->id = *id = catalog->locations.count;
    location->mapping_id = mapping->id;
    location->address = site->address;
    for (const struct site *call = site; call; call = call->host)
        location->n_lines++;
    location->lines = arena_new(&catalog->arena, location->n_lines, sizeof *location->lines);
    for (size_t i = 0; site; site = site->host)
        location->lines[i++] = make_line(catalog, site, mapping);
    return *id;
}
