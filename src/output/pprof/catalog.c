#include "output/pprof/catalog.h"

#define PAGE_MASK UINT64_C(0xfff)

/*
 * Processes map an object at many addresses, so addresses are the object's own, and a mapping is
 * each part of it in which those keep one distance from file offsets.
 */
struct segment {
    uint64_t object; /* its address; with `distance`, the key */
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
    interner_free(&catalog->known_strings);
    interner_free(&catalog->known_functions);
    interner_free(&catalog->segments);
    text_free(&catalog->name);
    arena_free(&catalog->arena);
}

int64_t catalog_string(struct catalog *catalog, const char *string)
{
    if (!catalog->strings.count)
        array_push(&catalog->strings, (char *)intern_string(&catalog->known_strings, ""));
    if (!string)
        return 0;
    const char *known = intern_string(&catalog->known_strings, string);
    *array_at(&catalog->strings, interned_id(known)) = (char *)known;
    return interned_id(known);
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

    int64_t key[] = {wanted.name, wanted.raw_name, wanted.file, wanted.start_line};
    uint32_t index = interned_id(intern(&catalog->known_functions, key, sizeof key, sizeof key));
    if (index == catalog->functions.count)
        array_push(&catalog->functions, ARENA_CLONE(&catalog->arena, &wanted));
    return index + 1;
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
    struct segment wanted = {(uintptr_t)site->object, distance};
    struct segment *segment =
        intern(&catalog->segments, &wanted, offsetof(struct segment, mapping), sizeof wanted);
    Pprof__Mapping *mapping = &segment->mapping;
    if (!mapping->id) {
        *mapping = next_mapping(catalog, site->object->path, site->object->build_id);
        mapping->start = UINT64_MAX;
        array_push(&catalog->mappings, mapping);
    }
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
