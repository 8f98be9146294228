#include "resolve/anonymous.h"

struct anonymous_code {
    struct resolver *resolver;
    struct lock lock;
    struct arena arena;
    struct table by_pid;
    struct table by_backing;
};

static struct naming no_name(struct object *object, uint64_t address)
{
    (void)object;
    (void)address;
    return (struct naming){.missing = REASON_ANONYMOUS_CODE};
}

static void destroy_object(struct object *object)
{
    free(object);
}

static const struct object_ops nameless_ops = {.name = no_name, .destroy = destroy_object};

struct anonymous_code *anonymous_code_create(struct resolver *resolver, struct user_files *files,
                                             struct error *error)
{
    (void)files;
    (void)error;
    struct anonymous_code *code = NEW(struct anonymous_code);
    code->resolver = resolver;
    return code;
}

void anonymous_code_destroy(struct anonymous_code *code)
{
    if (!code)
        return;
    table_free(&code->by_pid);
    table_free(&code->by_backing);
    arena_free(&code->arena);
    free(code);
}

void anonymous_code_finish(struct anonymous_code *code)
{
    (void)code;
}

void anonymous_code_place(struct anonymous_code *code, const struct view *view,
                          const struct mapping *mapping, uint64_t address, struct place *place)
{
    LOCKED(&code->lock);
    int32_t pid = view->user->process->pid;
    const char *shown = mapping->backing->shown;
    struct table *table = mapping->executable ? &code->by_pid : &code->by_backing;
    uint64_t key = mapping->executable ? (uint32_t)pid : hash_string(shown);
    struct object *object = table_get(table, key);
    if (!object) {
        const struct resolver_context *context = resolver_context(code->resolver);
        object = NEW(struct object);
        *object = (struct object){
            .ops = &nameless_ops,
            .kind = OBJECT_ANONYMOUS,
            .path = shown,
            .name = base_name(shown),
            .arch = context->arch,
            .big_endian = context->info->big_endian,
        };
        if (mapping->executable) {
            object->path = arena_format(&code->arena, "/tmp/perf-%d.map", pid);
            object->name = arena_format(&code->arena, "[JIT] tid %d", pid);
        }
        object->recorded_path = object->path;
        table_put(table, key, object);
        resolver_adopt(code->resolver, object);
    }
    place->object = object;
    place->address = place->file_offset = address;
    place->doubt = REASON_NONE;
    place->depends_on_time = false;
}
