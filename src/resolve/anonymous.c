/* Asks each source in the order of its authority: hints, jitdump, perf map, and last a guess. */
#include "resolve/anonymous.h"

#include "resolve/hints.h"
#include "resolve/jit/dumps.h"
#include "resolve/jit/maps.h"
#include "resolve/remapped.h"

/* Memory of one kind, in which nothing is known to lie. */
struct nameless {
    struct object object;
    const struct backing *backing;
    int32_t pid; /* -1 for data, which all processes share an object for */
};

struct anonymous_code {
    struct resolver *resolver;
    struct hints *hints;
    struct jit_dumps dumps;
    struct jit_maps maps;
    struct libraries *libraries;
    struct followed {
        int32_t pid;
        uint64_t position;
    } followed[64]; /* by pid */

    struct lock lock;
    struct arena arena;
    struct table nameless;
};

struct anonymous_code *anonymous_code_create(struct resolver *resolver, struct libraries *libraries,
                                             struct error *error)
{
    struct hints *hints = hints_create(resolver, error);
    if (!hints)
        return NULL;
    struct anonymous_code *code = NEW(struct anonymous_code);
    code->resolver = resolver;
    code->hints = hints;
    code->maps.resolver = resolver;
    code->libraries = libraries;
    jit_dumps_start(&code->dumps, resolver);
    return code;
}

void anonymous_code_destroy(struct anonymous_code *code)
{
    if (!code)
        return;
    hints_destroy(code->hints);
    jit_dumps_free(&code->dumps);
    jit_maps_free(&code->maps);
    table_free(&code->nameless);
    arena_free(&code->arena);
    free(code);
}

bool anonymous_code_add_hint(struct anonymous_code *code, const char *hint, struct error *error)
{
    return hints_add(code->hints, hint, error);
}

string_list anonymous_code_take_candidates(struct anonymous_code *code)
{
    return hints_take_candidates(code->hints);
}

bool anonymous_code_add_found_hint(struct anonymous_code *code, const char *hint,
                                   struct error *error)
{
    return hints_add_found(code->hints, hint, error);
}

const string_list *anonymous_code_found_hints(const struct anonymous_code *code)
{
    return hints_found(code->hints);
}

void anonymous_code_finish(struct anonymous_code *code, bool callers_named)
{
    hints_finish(code->hints, callers_named);
}

/* A JIT describes code before it runs, so one look serves all the samples that have been read. */
bool anonymous_code_follow(struct anonymous_code *code, const struct view *view, uint64_t position)
{
    const struct process *process = view->user->process;
    struct followed *last = &code->followed[(uint32_t)process->pid % COUNT_OF(code->followed)];
    if (last->pid == process->pid && last->position == position)
        return false;
    *last = (struct followed){process->pid, position};
    bool map_grew = jit_maps_follow(&code->maps, process);
    return jit_dumps_follow(&code->dumps, view->user->jitdumps) || map_grew;
}

static bool is_same_nameless(const void *value, const void *wanted)
{
    const struct nameless *a = value;
    const struct nameless *b = wanted;
    return a->backing == b->backing && a->pid == b->pid;
}

static struct object *nameless_object(struct anonymous_code *code, const struct process *process,
                                      const struct mapping *mapping)
{
    struct nameless key = {.backing = mapping->backing,
                           .pid = mapping->executable ? process->pid : -1};
    uint64_t hash = hash_mix((uintptr_t)key.backing << 16, (uint32_t)key.pid);
    LOCKED(&code->lock);
    struct nameless *nameless = table_find(&code->nameless, hash, is_same_nameless, &key);
    if (nameless)
        return &nameless->object;

    const struct resolver_context *context = resolver_context(code->resolver);
    const char *shown = *key.backing->shown ? key.backing->shown : "//anon";
    key.object = (struct object){
        .ops = &nameless_ops,
        .missing = REASON_ANONYMOUS_CODE,
        .kind = OBJECT_ANONYMOUS,
        .path = shown,
        .name = base_name(shown),
        .recorded_path = shown,
        .arch = context->arch,
        .big_endian = context->info->big_endian,
    };
    const struct object *map = mapping->executable ? jit_maps_object(&code->maps, process) : NULL;
    if (map)
        key.object.search = map->search;
    /* perf calls such code by the map that it hopes for. */
    if (map && !starts_with(shown, "/memfd:")) {
        key.object.path = map->path;
        key.object.name = map->name;
    }
    nameless = arena_copy(&code->arena, &key, sizeof key);
    table_add(&code->nameless, hash, nameless);
    resolver_adopt(code->resolver, &nameless->object);
    return &nameless->object;
}

void anonymous_code_place(struct anonymous_code *code, const struct view *view,
                          const struct mapping *mapping, uint64_t address, struct place *place)
{
    *place = (struct place){.address = address, .file_offset = address};
    if (hints_place(code->hints, view, address, mapping->executable, place))
        return;
    if (!mapping->executable) {
        place->object = nameless_object(code, view->user->process, mapping);
        return;
    }
    struct object *placeholder = NULL;
    if (jit_dumps_place(&code->dumps, view, address, place, &placeholder) ||
        jit_maps_place(&code->maps, view->user->process, mapping, address, place))
        return;

    /* The kernel found a build-id in it, so it is an ELF file that was loaded from a memfd. */
    if (mapping->backing->build_id.size) {
        user_files_place(code->libraries->files, mapping, address, place);
        place->claim.start = mapping->start;
        place->claim.end = mapping->end;
        return;
    }
    const struct mapping *text = remapped_text(code->libraries, view->user, mapping, address);
    if (text) {
        user_files_place(code->libraries->files, text, address, place);
        place->doubt = REASON_INFERRED;
        if (object_image(place->object))
            place->claim = (struct claim){MAX(place->claim.identity, IDENTITY_WEAK),
                                          place->claim.is_displaced, .start = mapping->start,
                                          .end = mapping->end, .skew = place->claim.skew};
    } else {
        place->object =
            placeholder ? placeholder : nameless_object(code, view->user->process, mapping);
    }
}

void anonymous_code_place_in_file(struct anonymous_code *code, const struct view *view,
                                  const struct mapping *mapping, uint64_t address,
                                  struct place *place)
{
    jit_dumps_place_in_file(&code->dumps, view, mapping, address, place);
}

void anonymous_code_place_unmapped(struct anonymous_code *code, const struct view *view,
                                   uint64_t address, struct place *place)
{
    hints_place(code->hints, view, address, false, place);
}

uint64_t anonymous_code_next_edge(struct anonymous_code *code, const struct view *view,
                                  uint64_t address)
{
    uint64_t edge = hints_next_edge(code->hints, view, address);
    const struct region *region = regions_from(view->user->regions, address);
    const struct mapping *text = region ? region->mapping->replaced : NULL;
    uint64_t text_edge = !text ? 0 : address < text->start ? text->start : text->end;
    return text && MAX(address, region->start) < text_edge && text_edge < region->end
               ? MIN(edge, text_edge)
               : edge;
}

const string_list *anonymous_code_hints(const struct anonymous_code *code)
{
    return hints_given(code->hints);
}
