#include "resolve/jit/maps.h"

#include "image/jit_map.h"
#include "resolve/demangle.h"
#include "resolve/hints.h"
#include "resolve/jit/growth.h"

#include <stdio.h>

struct map_object {
    struct object object;
    const struct resolver_context *context;
    struct jit_map map;
    struct growth growth;
    char path[32];
    char name[32];

    struct lock lock; /* for the joined names */
    struct arena arena;
    struct table joined;
};

static const struct jit_map *map_of(const struct object *object)
{
    return &CONTAINER_OF(object, struct map_object, object)->map;
}

static bool is_same_name(const void *value, const void *wanted)
{
    return same_string(value, wanted);
}

/* "a | b", in the order of the file. Each is demangled here, since the whole cannot be. */
static const char *joined_name(struct map_object *map, const struct jit_map_lines *lines)
{
    AUTO_TEXT struct text text = {0};
    text_add(&text, lines->is_cut ? "... | " : "");
    for (size_t i = lines->count; i--;) {
        const char *name = lines->items[i]->name;
        if (map->context->options->no_demangle || !demangle(&text, name))
            text_add(&text, name);
        text_add(&text, i ? " | " : "");
    }
    const char *wanted = text_string(&text);
    LOCKED(&map->lock);
    char *name = table_find(&map->joined, hash_string(wanted), is_same_name, wanted);
    if (!name) {
        name = arena_string(&map->arena, wanted);
        table_add(&map->joined, hash_string(wanted), name);
    }
    return name;
}

static struct naming name_from_map(struct object *object, uint64_t address)
{
    struct map_object *map = CONTAINER_OF(object, struct map_object, object);
    struct jit_map_lines lines = jit_map_find(&map->map, address);
    if (!lines.count)
        return (struct naming){.missing = REASON_ANONYMOUS_CODE};
    struct naming naming = {.symbol = *lines.items[0]};
    if (lines.count == 1 && !lines.is_cut)
        return naming;
    naming.symbol.name = joined_name(map, &lines);
    naming.doubt = REASON_JIT_ADDRESS_REUSED;
    return naming;
}

static size_t read_nothing(struct object *object, uint64_t address, uint64_t time, uint8_t *bytes,
                           size_t size, struct code_origin *origin)
{
    (void)object, (void)address, (void)time, (void)bytes, (void)size;
    origin->remedy = "a perf map has only names; have the JIT write a jitdump, and record with "
                     "perf record -k 1";
    return 0;
}

static void each_map_symbol(struct object *object,
                            void (*visit)(void *context, const struct symbol *symbol),
                            void *context)
{
    array_each (symbol, &map_of(object)->symbols)
        visit(context, symbol);
}

static void destroy_map(struct object *object)
{
    struct map_object *map = CONTAINER_OF(object, struct map_object, object);
    jit_map_free(&map->map);
    table_free(&map->joined);
    arena_free(&map->arena);
    free(map);
}

static const struct object_ops map_ops = {
    .name = name_from_map,
    .read = read_nothing,
    .each_symbol = each_map_symbol,
    .destroy = destroy_map,
};

void jit_maps_free(struct jit_maps *maps)
{
    table_free(&maps->by_pid);
}

static struct object *open_map(struct resolver *resolver, int32_t pid)
{
    const struct resolver_context *context = resolver_context(resolver);
    struct map_object *map = NEW(struct map_object);
    snprintf(map->path, sizeof map->path, "/tmp/perf-%d.map", pid);
    snprintf(map->name, sizeof map->name, "[JIT] tid %d", pid);
    map->context = context;
    map->object = (struct object){
        .ops = &map_ops,
        .kind = OBJECT_JIT,
        .path = map->path,
        .name = map->name,
        .recorded_path = map->path,
        .arch = context->arch,
        .big_endian = context->info->big_endian,
        .search = locate(context->locator, &(struct wanted_file){.role = ROLE_JIT_MAP, .pid = pid}),
    };
    const struct file *file = map->object.search->found.file;
    map->growth = growth_of(file, map->path);
    if (file) {
        jit_map_read(&map->map, file, context->notes);
        map->object.names_source = printable_copy(&map->map.names, file->path, strlen(file->path));
    }
    if (map->object.search->failure == REASON_FILE_CHANGED)
        notes_add(context->notes, "%s is not used: its time is not that of process %d; %s",
                  map->path, pid, object_remedy(&map->object, REASON_FILE_CHANGED));
    resolver_adopt(resolver, &map->object);
    return &map->object;
}

struct object *jit_maps_object(struct jit_maps *maps, const struct process *process)
{
    if (process->guest_pid)
        return NULL;
    LOCKED(&maps->lock);
    struct object *object = table_get(&maps->by_pid, (uint32_t)process->pid);
    if (!object) {
        object = open_map(maps->resolver, process->pid);
        table_add(&maps->by_pid, (uint32_t)process->pid, object);
    }
    return object;
}

bool jit_maps_forget_outgrown(struct jit_maps *maps)
{
    LOCKED(&maps->lock);
    struct table kept = {0};
    struct object *object;
    for (size_t at = 0; (object = table_next(&maps->by_pid, &at));)
        if (!has_outgrown(CONTAINER_OF(object, struct map_object, object)->growth))
            table_add(&kept, table_key_before(&maps->by_pid, at), object);
    bool forgot = kept.count < maps->by_pid.count;
    table_free(&maps->by_pid);
    maps->by_pid = kept;
    return forgot;
}

/* Pids are used again, also within a recording, and nothing removes a map. */
static bool is_older_than(const struct object *object, const struct process *process)
{
    uint64_t written = object->search->valid_from;
    if (!written || process->start_time < written)
        return false;
    notes_add(CONTAINER_OF(object, struct map_object, object)->context->notes,
              "%s is not used: it was last written before process %d started; if it is that "
              "process's, give --trust %s",
              object->names_source, process->pid, object->path);
    return true;
}

bool jit_maps_place(struct jit_maps *maps, const struct process *process,
                    const struct mapping *mapping, uint64_t address, struct place *place)
{
    for (int depth = 0; process && depth <= ANCESTOR_LIMIT; depth++) {
        struct object *object = jit_maps_object(maps, process);
        if (object && range_index_find(&map_of(object)->index, address) &&
            !is_older_than(object, process)) {
            place->object = object;
            return true;
        }
        process = mapping->time <= process->start_time ? process->forked_from : NULL;
    }
    return false;
}
