#include "resolve/embedded_symbols.h"

#include "base/lock.h"
#include "base/text.h"
#include "image/simpleperf_files.h"

enum { FEATURE_SIMPLEPERF_FILE_PROTOBUF = 132 };

struct embedded_symbols {
    struct resolver *resolver;
    struct simpleperf_files files;
    struct table by_path;
    const struct simpleperf_file *kernel;
    struct lock lock;
    struct table objects; /* by the object that each stands in for, its table and its shift */
};

/* It keeps the addresses of the object that it stands in for, and has its bytes and lines. */
struct embedded_object {
    struct object object;
    const struct simpleperf_file *file;
    uint64_t shift; /* the table's address, less the object's */
};

static struct embedded_object *embedded_of(struct object *object)
{
    return CONTAINER_OF(object, struct embedded_object, object);
}

/* ART describes its JIT code in small ELF files, with the addresses at which it runs. */
static bool is_jit_code(const struct simpleperf_file *file)
{
    return strstr(file->path, "_jit_app_cache") || strstr(file->path, "_jit_zygote_cache") ||
           starts_with(file->path, "[JIT ");
}

static struct naming name_address(struct object *object, uint64_t address)
{
    const struct embedded_object *self = embedded_of(object);
    const struct symbol *symbol = symbol_table_find(&self->file->symbols, address + self->shift);
    if (!symbol)
        return object_name(object->original, address);
    struct naming naming = {*symbol};
    naming.symbol.start -= self->shift;
    naming.symbol.has_aliases = false;
    /* simpleperf reads a file by its path when recording ends, and checks only a build-id. */
    if (object->kind == OBJECT_FILE && !object->build_id.size && !is_jit_code(self->file))
        naming.doubt = REASON_NO_BUILD_ID;
    return naming;
}

static void destroy_object(struct object *object)
{
    free(embedded_of(object));
}

struct embedded_symbols *embedded_symbols_create(struct resolver *resolver)
{
    const struct recording *recording = resolver_context(resolver)->recording;
    struct span plain = recording_feature(recording, FEATURE_SIMPLEPERF_FILE);
    struct span protobuf = recording_feature(recording, FEATURE_SIMPLEPERF_FILE_PROTOBUF);
    if (!plain.size && !protobuf.size)
        return NULL;
    struct embedded_symbols *embedded = NEW(struct embedded_symbols);
    embedded->resolver = resolver;
    simpleperf_files_read(&embedded->files, plain, false);
    simpleperf_files_read(&embedded->files, protobuf, true);
    array_each (file, &embedded->files.list) {
        table_put(&embedded->by_path, hash_string(file->path), file);
        if (file->kind == SIMPLEPERF_KERNEL)
            embedded->kernel = file;
    }
    return embedded;
}

void embedded_symbols_destroy(struct embedded_symbols *embedded)
{
    if (!embedded)
        return;
    table_free(&embedded->objects);
    table_free(&embedded->by_path);
    simpleperf_files_free(&embedded->files);
    free(embedded);
}

static uint64_t address_in_table(const struct simpleperf_file *file, const struct mapping *mapping,
                                 uint64_t address)
{
    switch (is_jit_code(file) ? SIMPLEPERF_MAP : file->kind) {
    case SIMPLEPERF_ELF:
        return file->first_address +
               (file->has_offset ? mapping_file_offset(mapping, address) - file->first_offset
                                 : address - mapping->start);
    case SIMPLEPERF_DEX:
        return mapping_file_offset(mapping, address);
    case SIMPLEPERF_MODULE:
        return file->has_offset
                   ? address - mapping->start - file->first_offset + file->first_address
                   : address;
    default:
        return address;
    }
}

static struct object *stand_in(struct embedded_symbols *embedded, struct object *nameless,
                               const struct simpleperf_file *file, uint64_t shift)
{
    static const struct object_ops ops = {.name = name_address,
                                          .read = read_original,
                                          .binary = binary_of_original,
                                          .destroy = destroy_object};
    uint64_t key = hash_mix(hash_mix((uintptr_t)nameless, (uintptr_t)file), shift);
    LOCKED(&embedded->lock);
    struct embedded_object *self = table_get(&embedded->objects, key);
    if (!self) {
        self = NEW(struct embedded_object);
        *self = (struct embedded_object){*nameless, file, shift};
        self->object.original = nameless;
        self->object.ops = &ops;
        self->object.names_source = "the recording";
        self->object.search = NULL;
        self->object.remedy = "none is possible: simpleperf found no build-id for it";
        resolver_adopt(embedded->resolver, &self->object);
        table_put(&embedded->objects, key, self);
    }
    return &self->object;
}

void embedded_symbols_place(struct embedded_symbols *embedded, uint64_t address,
                            struct place *place)
{
    const struct mapping *mapping = place->mapping;
    const struct simpleperf_file *file =
        place->object->kind == OBJECT_KERNEL ? embedded->kernel
        : mapping ? table_get(&embedded->by_path, hash_string(mapping->backing->path))
                  : NULL;
    if (!file)
        return;
    /* A return address may lie just past its function. */
    uint64_t in_table = address_in_table(file, mapping, address);
    if (!symbol_table_find(&file->symbols, in_table) &&
        !symbol_table_find(&file->symbols, in_table - 1))
        return;
    enum reason missing = object_name(place->object, place->address).missing;
    if (missing && missing != REASON_CONTRADICTED)
        place->object = stand_in(embedded, place->object, file, in_table - place->address);
}
