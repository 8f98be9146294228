#include "resolve/jit/maps.h"

#include "image/jit_map.h"
#include "resolve/demangle.h"
#include "resolve/hints.h"
#include "resolve/jit/growth.h"

#include <stdio.h>

enum { STDIO_BLOCK = 1024 };

/* A map up to some line. What a running JIT adds is another object, so frames keep their names. */
struct map_object {
    struct object object;
    const struct resolver_context *context;
    struct interner *joined_names;
    struct jit_map map;
    struct map_object *earlier; /* has the lines before those of `map`; or NULL */
    struct growth growth;
    char path[32];
    char name[32];
};

static struct map_object *map_object_of(struct object *object)
{
    return CONTAINER_OF(object, struct map_object, object);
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
    return intern_string(map->joined_names, text_string(&text));
}

static struct naming name_from_map(struct object *object, uint64_t address)
{
    struct map_object *map = map_object_of(object);
    struct jit_map_lines lines = {0};
    for (const struct map_object *part = map; part && !lines.is_cut; part = part->earlier)
        jit_map_find(&part->map, address, &lines);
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
    array_each (symbol, &map_object_of(object)->map.symbols)
        visit(context, symbol);
}

static void destroy_map(struct object *object)
{
    struct map_object *map = map_object_of(object);
    jit_map_free(&map->map);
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
    interner_free(&maps->joined_names);
}

static size_t whole_lines_size(struct span bytes)
{
    const uint8_t *last = bytes.size ? memrchr(bytes.data, '\n', bytes.size) : NULL;
    return last ? (size_t)(last + 1 - bytes.data) : 0;
}

static struct object *open_map(struct jit_maps *maps, int32_t pid)
{
    const struct resolver_context *context = resolver_context(maps->resolver);
    struct map_object *map = NEW(struct map_object);
    snprintf(map->path, sizeof map->path, "/tmp/perf-%d.map", pid);
    snprintf(map->name, sizeof map->name, "[JIT] tid %d", pid);
    map->context = context;
    map->joined_names = &maps->joined_names;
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
    struct file lines = {0};
    if (file) {
        lines = (struct file){file->path, file->bytes};
        /* A JIT that runs on may have flushed a full buffer, which ends in the middle of a name. */
        if (!locator_can_reopen_recording(context->locator) && lines.bytes.size % STDIO_BLOCK == 0)
            lines.bytes.size = whole_lines_size(lines.bytes);
        jit_map_read(&map->map, &lines, context->notes);
        map->object.names_source = printable_copy(&map->map.names, file->path, strlen(file->path));
    }
    map->growth = growth_of(file, whole_lines_size(lines.bytes), map->path);
    if (map->object.search->failure == REASON_FILE_CHANGED)
        notes_add(context->notes, "%s is not used: its time is not that of process %d; %s",
                  map->path, pid, object_remedy(&map->object, REASON_FILE_CHANGED));
    resolver_adopt(maps->resolver, &map->object);
    return &map->object;
}

struct object *jit_maps_object(struct jit_maps *maps, const struct process *process)
{
    if (process->guest_pid)
        return NULL;
    LOCKED(&maps->lock);
    struct object *object = table_get(&maps->by_pid, (uint32_t)process->pid);
    if (!object) {
        object = open_map(maps, process->pid);
        table_add(&maps->by_pid, (uint32_t)process->pid, object);
    }
    return object;
}

static bool follow(struct jit_maps *maps, uint32_t pid)
{
    struct object *object = table_get(&maps->by_pid, pid);
    if (!object)
        return false;
    struct map_object *map = map_object_of(object);
    AUTO_TEXT struct text added = {0};
    if (!growth_read(&map->growth, &added)) {
        table_remove(&maps->by_pid, pid);
        return true;
    }
    struct span bytes = {(const uint8_t *)added.data, added.size};
    bytes.size = whole_lines_size(bytes);
    if (!bytes.size)
        return false;
    struct map_object *later = NEW(struct map_object);
    *later = (struct map_object){map->object, map->context, map->joined_names, .earlier = map,
                                 .growth = map->growth};
    growth_take(&later->growth, bytes);
    /* The numbers of lines that cannot be read are known only once the whole is read again. */
    AUTO(notes_free) struct notes unnumbered = {0};
    jit_map_read(&later->map, &(struct file){object->search->found.file->path, bytes}, &unnumbered);
    resolver_adopt(maps->resolver, &later->object);
    table_put(&maps->by_pid, pid, &later->object);
    return true;
}

bool jit_maps_follow(struct jit_maps *maps, const struct process *process)
{
    bool grew = false;
    LOCKED(&maps->lock);
    for (int depth = 0; process && depth <= ANCESTOR_LIMIT; depth++, process = process->forked_from)
        grew |= follow(maps, (uint32_t)process->pid);
    return grew;
}

/* Pids are used again, also within a recording, and nothing removes a map. */
static bool is_older_than(struct object *object, const struct process *process)
{
    uint64_t written = object->search->valid_from;
    if (!written || process->start_time < written)
        return false;
    notes_add(map_object_of(object)->context->notes,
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
        struct map_object *part = object ? map_object_of(object) : NULL;
        while (part && !range_index_find(&part->map.index, address))
            part = part->earlier;
        if (part && !is_older_than(object, process)) {
            place->object = &part->object;
            return true;
        }
        process = mapping->time <= process->start_time ? process->forked_from : NULL;
    }
    return false;
}
