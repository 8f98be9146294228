#include "hwtrace/code_cache.h"

#include "resolve/kernel/kernel.h"

/* How many execs within one window are looked behind. */
enum { EXEC_SEARCH_LIMIT = 16 };

struct code_cache *code_cache_create(struct resolver *resolver, const struct timeline *timeline)
{
    struct code_cache *cache = NEW(struct code_cache);
    cache->resolver = resolver;
    cache->timeline = timeline;
    return cache;
}

void code_cache_destroy(struct code_cache *cache)
{
    if (cache)
        free(cache->decoded);
    free(cache);
}

void code_scope_settle(struct code_scope *scope, const struct timeline *timeline)
{
    scope->view = timeline_view(timeline, scope->tid, scope->window.latest);
    uint64_t identity = hash_mix(1, scope->mode);
    if (scope->mode != MODE_KERNEL)
        identity = hash_mix(identity, (uintptr_t)scope->view.user);
    if (scope->mode != MODE_USER) {
        identity = hash_mix(identity, (uintptr_t)scope->view.kernel);
        identity = hash_mix(identity, timeline_pokes(timeline, scope->window.latest));
    }
    scope->identity = identity;
    scope->instant = hash_mix(hash_mix(identity, scope->window.earliest), scope->window.latest);
    scope->instant = hash_mix(hash_mix(scope->instant, scope->horizon), (uint32_t)scope->tid);
}

struct code_scope code_scope_of_view(const struct view *view, enum cpu_mode mode)
{
    uint64_t key = hash_mix(hash_mix(mode, (uintptr_t)view->user), (uintptr_t)view->kernel);
    uint64_t instant = hash_mix(key, view->time);
    /* The kernel patches its code without a change of mappings. */
    return (struct code_scope){*view, {view->time, view->time},          0,      view->task->tid,
                               mode,  mode == MODE_USER ? key : instant, instant};
}

/* Leaves out the kernel itself, which never moves. */
static const struct mapping *code_mapping(const struct view *view, enum cpu_mode mode,
                                          uint64_t address)
{
    const struct mapping *mapping = NULL;
    if (mode != MODE_KERNEL)
        mapping = regions_find(view->user->regions, address);
    if (!mapping && mode != MODE_USER)
        mapping = regions_find(view->kernel->symbols, address);
    if (!mapping && mode != MODE_USER)
        mapping = regions_find(view->kernel->modules, address);
    return mapping;
}

/* When the program that preceded the one of `view` last ran, or 0. */
static uint64_t before_exec(const struct view *view)
{
    const struct process *process = view->user->process;
    return process->forked_from || !process->start_time ? 0 : process->start_time - 1;
}

static uint64_t replacement_time(const struct timeline *timeline, const struct code_scope *scope,
                                 const struct view *view, uint64_t address)
{
    const struct mapping *now = code_mapping(view, scope->mode, address);
    if (!now || !now->time || now->replaced)
        return 0;
    int32_t pid = view->task->pid;
    uint64_t time = now->time;
    struct view earlier = timeline_view(timeline, pid, time - 1);
    const struct mapping *old = code_mapping(&earlier, scope->mode, address);
    if (!old && scope->mode != MODE_KERNEL && before_exec(view)) {
        time = before_exec(view) + 1;
        earlier = timeline_view(timeline, pid, time - 1);
        old = code_mapping(&earlier, scope->mode, address);
    }
    /* A loader maps a file whole, and then its segments. */
    bool other_code = old && old->executable && old->backing->kind != BACKING_ANONYMOUS &&
                      old->backing != now->backing;
    return other_code ? time : 0;
}

/* Code that ran in the window may be gone by its end. Returns when it was there, or 0. */
static uint64_t other_moment(const struct timeline *timeline, const struct code_scope *scope,
                             uint64_t address)
{
    struct view view = scope->view;
    for (int i = 0; i < EXEC_SEARCH_LIMIT && scope->mode != MODE_KERNEL; i++) {
        uint64_t moment = before_exec(&view);
        if (!moment || moment < scope->window.earliest)
            break;
        view = timeline_view(timeline, scope->tid, moment);
        if (code_mapping(&view, scope->mode, address))
            return moment;
    }
    uint64_t moment = 0;
    if (scope->mode != MODE_USER)
        moment = timeline_before_unload(timeline, address, scope->window);
    if (moment || scope->horizon <= scope->window.latest)
        return moment;
    view = timeline_view(timeline, scope->tid, scope->horizon);
    return code_mapping(&view, scope->mode, address) ? scope->horizon : 0;
}

/* A line must not run on into what another mapping holds. */
static uint64_t room_in(const struct region *root, uint64_t address, uint64_t size)
{
    const struct region *region = regions_from(root, address);
    if (!region)
        return size;
    return MIN(size, (region->start > address ? region->start : region->end) - address);
}

void code_line_fill(struct code_cache *cache, const struct code_scope *scope, uint64_t address,
                    struct code_line *line)
{
    const struct timeline *timeline = cache->timeline;
    struct view view = scope->view;
    line->moment = 0;
    if (!code_mapping(&view, scope->mode, address))
        line->moment = other_moment(timeline, scope, address);
    if (line->moment)
        view = timeline_view(timeline, scope->tid, line->moment);

    struct place place = resolver_place(cache->resolver, &view, scope->mode, address);
    uint64_t size = CODE_LINE_SIZE - address % CODE_LINE_SIZE;
    if (place.mode == MODE_KERNEL)
        size = room_in(view.kernel->modules, address, room_in(view.kernel->symbols, address, size));
    struct code_origin origin = {0};
    line->size = (uint16_t)resolver_read(cache->resolver, &view, place.mode, address, line->bytes,
                                         (size_t)size, &origin);
    if (origin.is_unpatched) {
        line->size = (uint16_t)kernel_size_before_patch(place.object, place.address, line->size);
        origin.remedy = "the kernel patched the code here; record with perf record --kcore";
    }
    line->start = address;
    line->mode = place.mode;
    line->object = place.object;
    line->remedy = origin.remedy;
    line->replaced_at = replacement_time(timeline, scope, &view, address);

    /* What no mapping settles may turn out otherwise in another window. */
    struct window always = {0, UINT64_MAX};
    line->transient = line->moment || place.depends_on_time;
    if (!code_mapping(&view, scope->mode, address))
        line->transient |= !line->size || timeline_before_unload(timeline, address, always);
    bool only_timed = place.depends_on_time && !line->moment && line->size;
    line->valid_from = only_timed ? place.valid_from : 0;
    line->valid_until = only_timed ? place.valid_until : 0;
    line->key = line->transient ? scope->instant : scope->identity;
}
