#include "debuginfo/companions.h"

#include "base/text.h"

#include <dwarf.h>
#include <stdarg.h>
#include <stdio.h>

void debug_problem_add(struct debug_problem *problem, enum reason reason, const char *format, ...)
{
    char detail[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);

    LOCKED(&problem->lock);
    const char *shown = printable(&problem->arena, detail);
    int order =
        reason == problem->reason ? strcmp(shown, problem->detail) : ORDER(reason, problem->reason);
    if (problem->reason && order >= 0)
        return;
    problem->detail = arena_string(&problem->arena, shown);
    problem->reason = reason;
}

void companions_free(struct companions *companions)
{
    array_each (file, &companions->files) {
        dwarf_file_free(*file);
        free(*file);
    }
    array_each (image, &companions->images)
        elf_image_close(*image);
    array_free(&companions->files);
    array_free(&companions->images);
    table_free(&companions->split_files);
}

static const struct file *find(struct companions *companions, enum debug_companion kind,
                               const char *path)
{
    return companions->finder.find(companions->finder.context, kind, path, &(struct build_id){0});
}

static struct elf_image *open_image(struct companions *companions, const struct file *file)
{
    struct elf_image *image = file ? elf_image_open(file, NULL) : NULL;
    if (image)
        array_push(&companions->images, image);
    return image;
}

static struct dwarf_file *new_file(struct companions *companions, struct elf_image *image,
                                   const char *suffix)
{
    struct dwarf_file *file = NEW(struct dwarf_file);
    array_push(&companions->files, file);
    dwarf_file_load(file, image, suffix);
    return file;
}

/* DWARF 5's .debug_sup, which both files have; it identifies the supplement by a checksum. */
static struct build_id read_standard_link(struct elf_image *image, const char **path)
{
    struct reader link = reader_at(dwarf_section(image, ".debug_sup"), 3, false);
    *path = read_string(&link);
    return build_id_of(read_span(&link, read_number(&link)));
}

struct supplement_link {
    const char *path; /* "" if there is none */
    struct build_id id;
    bool is_standard;
};

static struct supplement_link read_link(struct elf_image *image)
{
    struct reader reader = reader_of(dwarf_section(image, ".gnu_debugaltlink"), false);
    struct supplement_link link = {read_string(&reader)};
    link.id = build_id_of(read_span(&reader, reader.left));
    link.is_standard = reader.failed;
    if (link.is_standard)
        link.id = read_standard_link(image, &link.path);
    return link;
}

const struct file *debug_info_find_supplement(struct elf_image *image,
                                              struct companion_finder finder)
{
    struct supplement_link link = read_link(image);
    if (!*link.path)
        return NULL;
    return finder.find(finder.context, COMPANION_DWZ, link.path,
                       link.is_standard ? &(struct build_id){0} : &link.id);
}

static struct dwarf_file *open_supplement(struct companions *companions)
{
    struct supplement_link link = read_link(companions->image);
    const struct file *found = debug_info_find_supplement(companions->image, companions->finder);
    struct elf_image *image = open_image(companions, found);
    struct build_id id = {0};
    const char *unused;
    if (image)
        id = link.is_standard ? read_standard_link(image, &unused)
                              : elf_image_facts(image)->build_id;
    if (!image || !build_id_matches(&id, &link.id)) {
        debug_problem_add(companions->problem, REASON_DEBUG_FILE_MISSING, "%s%s", link.path,
                          image ? " (the one found is of another build)" : "");
        return NULL;
    }
    struct dwarf_file *file = new_file(companions, image, "");
    dwarf_file_list_units(file, NULL, NULL);
    return file;
}

struct dwarf_file *companions_supplement(void *context)
{
    struct companions *companions = context;
    LOCKED(&companions->lock);
    if (!companions->supplement_sought) {
        companions->supplement_sought = true;
        companions->supplement = open_supplement(companions);
    }
    return companions->supplement;
}

/* A package's .debug_cu_index: a hash table of unit ids, and each unit's part of each section. */
struct package_index {
    bool big_endian;
    uint32_t column_count;
    uint32_t slot_count;
    struct words ids;
    struct span rows_by_slot;
    struct span columns;
    struct span offsets;
    struct span sizes;
};

static bool read_package_index(struct elf_image *package, struct package_index *index)
{
    index->big_endian = elf_image_facts(package)->big_endian;
    struct reader reader =
        reader_at(dwarf_section(package, ".debug_cu_index"), 4, index->big_endian);
    index->column_count = read_u32(&reader);
    uint64_t cell_count = (uint64_t)read_u32(&reader) * index->column_count;
    index->slot_count = read_u32(&reader);
    index->ids = read_words(&reader, index->slot_count);
    index->rows_by_slot = read_items(&reader, index->slot_count, 4);
    index->columns = read_items(&reader, index->column_count, 4);
    index->offsets = read_items(&reader, cell_count, 4);
    index->sizes = read_items(&reader, cell_count, 4);
    return !reader.failed;
}

static uint32_t cell(const struct package_index *index, struct span cells, uint64_t position)
{
    struct reader reader = reader_of(cells, index->big_endian);
    read_items(&reader, position, 4);
    return read_u32(&reader);
}

/* From 1; 0 if the unit is not there. */
static uint32_t package_row(const struct package_index *index, uint64_t id)
{
    uint64_t mask = index->slot_count - 1;
    for (uint64_t tries = 0; tries < index->slot_count; tries++) {
        uint64_t slot = (id + tries * (id >> 32 | 1)) & mask;
        uint32_t row = cell(index, index->rows_by_slot, slot);
        if (!row || word_at(index->ids, (size_t)slot) == id)
            return row;
    }
    return 0;
}

static struct span *section_of_column(struct dwarf_sections *sections, uint32_t column)
{
    switch (column) {
    case DW_SECT_INFO:
        return &sections->info;
    case DW_SECT_ABBREV:
        return &sections->abbreviations;
    case DW_SECT_STR_OFFSETS:
        return &sections->string_offsets;
    case DW_SECT_RNGLISTS: /* before DWARF 5 this column is for macros, and there are no lists */
        return &sections->range_lists;
    default:
        return NULL;
    }
}

/* The unit's parts of the package, as if they were a .dwo file. */
static struct dwarf_file *open_packaged(struct companions *companions, uint64_t id)
{
    if (!companions->package_sought) {
        companions->package_sought = true;
        companions->package = open_image(companions, find(companions, COMPANION_DWP, NULL));
    }
    struct package_index index;
    if (!companions->package || !read_package_index(companions->package, &index))
        return NULL;
    uint64_t row = package_row(&index, id);
    if (!row)
        return NULL;
    struct dwarf_file *file = new_file(companions, companions->package, ".dwo");
    for (uint32_t i = 0; i < index.column_count; i++) {
        struct span *section = section_of_column(&file->sections, cell(&index, index.columns, i));
        uint64_t position = (row - 1) * index.column_count + i;
        if (section) {
            struct reader part = reader_at(*section, cell(&index, index.offsets, position), false);
            *section = read_span(&part, cell(&index, index.sizes, position));
        }
    }
    return file;
}

static struct dwarf_file *open_split_file(struct companions *companions, const char *path)
{
    const struct file *found = find(companions, COMPANION_DWO, path);
    struct dwarf_file *file = table_get(&companions->split_files, (uintptr_t)found);
    struct elf_image *image = file ? NULL : open_image(companions, found);
    if (image) {
        file = new_file(companions, image, ".dwo");
        table_put(&companions->split_files, (uintptr_t)found, file);
    }
    return file;
}

static struct unit *join(struct dwarf_file *file, const struct unit *skeleton,
                         const struct entry *root)
{
    if (!file)
        return NULL;
    if (!file->units.count) {
        file->sections.addresses = skeleton->file->sections.addresses;
        file->sections.ranges = skeleton->file->sections.ranges;
        file->lowest_code = skeleton->file->lowest_code;
        dwarf_file_list_units(file, NULL, NULL);
    }
    array_each (unit, &file->units) {
        if (unit->split_id != skeleton->split_id || unit->has_skeleton)
            continue;
        unit->has_skeleton = true;
        unit->base_address = skeleton->base_address;
        unit->address_base = skeleton->address_base;
        unit->ranges_base = entry_value(root, AT_SPLIT_RANGES_BASE).number;
        return unit;
    }
    return NULL;
}

struct unit *companions_split_unit(struct companions *companions, const struct unit *skeleton,
                                   const struct entry *root)
{
    const char *name = unit_string(skeleton, entry_value(root, AT_SPLIT_NAME));
    const char *folder = unit_string(skeleton, entry_value(root, AT_FOLDER));
    name = name ? name : "";
    AUTO_FREE char *path =
        *name == '/' || !folder ? memory_string(name) : memory_format("%s/%s", folder, name);

    LOCKED(&companions->lock);
    struct unit *unit = join(open_packaged(companions, skeleton->split_id), skeleton, root);
    if (unit)
        return unit;
    struct dwarf_file *file = open_split_file(companions, path);
    unit = join(file, skeleton, root);
    if (!unit)
        debug_problem_add(companions->problem, REASON_DEBUG_FILE_MISSING, "%s%s", path,
                          file ? " (the one found is of another build)" : "");
    return unit;
}
