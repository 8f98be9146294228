#include "space/era.h"

#include "space/state.h"

/* An era ends at this many times the size that it began with, which keeps the copying linear. */
enum { GROWTH = 3, SMALLEST_LIMIT = 6 << 20 };

struct era {
    struct arena arena;
    atomic_size_t holders;
};

struct era *era_hold(struct era *era)
{
    if (era)
        era->holders++;
    return era;
}

void era_release(struct era *era)
{
    if (!era || --era->holders)
        return;
    arena_free(&era->arena);
    free(era);
}

struct era *space_era(const struct space *space)
{
    return space->era;
}

bool space_era_is_full(const struct space *space)
{
    return space->era && space->era->arena.size > space->era_limit;
}

/* What is shared stays shared. */
struct copier {
    struct arena *arena;
    struct table copies;        /* by the original */
    struct table *kept_regions; /* optional: those of earlier copiers, by serial */
};

/* Redirects a pointer to the copy of its target. A new copy is returned, for its own pointers. */
static void *redirect(struct copier *copier, void *pointer, size_t size)
{
    void *original, *fresh = NULL;
    memcpy(&original, pointer, sizeof original);
    if (!original)
        return NULL;
    void *copy = table_get(&copier->copies, (uintptr_t)original);
    if (!copy) {
        copy = fresh = memcpy(arena_new(copier->arena, 1, size), original, size);
        table_add(&copier->copies, (uintptr_t)original, copy);
    }
    memcpy(pointer, &copy, sizeof copy);
    return fresh;
}

#define REDIRECT(copier, pointer) redirect(copier, pointer, sizeof **(pointer))

static void copy_lineage(struct copier *copier, const struct process **link)
{
    for (struct process *copy; (copy = REDIRECT(copier, link));)
        link = &copy->forked_from;
}

static void copy_mapping(struct copier *copier, const struct mapping **link)
{
    for (struct mapping *copy; (copy = REDIRECT(copier, link));)
        link = &copy->replaced;
}

static void copy_regions(struct copier *copier, struct region **link)
{
    struct table *kept = copier->kept_regions;
    for (struct region *copy; *link; link = &copy->right) {
        if (kept && (copy = table_get(kept, (*link)->serial))) {
            *link = copy;
            return;
        }
        if (!(copy = REDIRECT(copier, link)))
            return;
        if (kept)
            table_add(kept, copy->serial, copy);
        copy_mapping(copier, &copy->mapping);
        copy_regions(copier, &copy->left);
    }
}

static void copy_snapshot(struct copier *copier, const struct user_space **link)
{
    for (struct user_space *copy; (copy = REDIRECT(copier, link)); link = &copy->before_exec) {
        struct region *regions = (struct region *)copy->regions;
        struct region *steady = (struct region *)copy->steady_regions;
        if (copier->kept_regions && steady)
            regions = steady;
        copy_regions(copier, &regions);
        copy_regions(copier, &steady);
        copy->regions = regions;
        copy->steady_regions = steady;
        copy_lineage(copier, &copy->process);
    }
}

static void copy_process(struct copier *copier, struct live_process **link)
{
    struct live_process *copy = REDIRECT(copier, link);
    if (!copy)
        return;
    copy_lineage(copier, &copy->identity);
    copy_regions(copier, &copy->regions);
    copy_regions(copier, &copy->steady_regions);
    copy_snapshot(copier, &copy->before_exec);
    copy_snapshot(copier, &copy->snapshot);
}

static void copy_world(struct copier *copier, struct world *world)
{
    struct live_process *process;
    for (size_t at = 0; (process = table_next(&world->processes, &at));) {
        copy_process(copier, &process);
        table_put(&world->processes, table_key_before(&world->processes, at), process);
    }
    struct live_task *task;
    for (size_t at = 0; (task = table_next(&world->tasks, &at));) {
        task = ARENA_CLONE(copier->arena, task);
        task->identity = ARENA_CLONE(copier->arena, task->identity);
        copy_process(copier, &task->process);
        table_put(&world->tasks, table_key_before(&world->tasks, at), task);
    }
}

void space_begin_era(struct space *space)
{
    struct era *era = NEW(struct era);
    era->holders = 1;
    struct copier copier = {&era->arena};
    copy_world(&copier, &space->present);
    table_free(&copier.copies);
    era_release(space->era);
    space->era = era;
    space->era_limit = MAX(GROWTH * era->arena.size, SMALLEST_LIMIT);
    space->task_editor.arena = &era->arena;
}

/* What a process inherited does not count: its parent's perf map describes only that. */
static bool lies_in_jit_code(const struct live_process *process, const struct mapping *mapping)
{
    const struct region *regions =
        process->steady_regions ? process->steady_regions : process->regions;
    const struct process *life = process->identity;
    for (uint64_t at = mapping->start; at < mapping->end;) {
        const struct region *region = regions_from(regions, at);
        const struct mapping *old = region && region->start <= at ? region->mapping : NULL;
        if (!old || old->backing != mapping->backing || !old->executable || old->replaced ||
            (life->forked_from && old->time <= life->start_time))
            return false;
        at = region->end;
    }
    return true;
}

/* A JIT may flip its pages for each function. The views kept for those could then share nothing. */
void update_steady_regions(struct space *space, struct live_process *process,
                           const struct mapping *mapping)
{
    struct region *steady = process->steady_regions;
    if (mapping->backing->kind == BACKING_ANONYMOUS && lies_in_jit_code(process, mapping)) {
        if (!steady) {
            process->steady_regions = process->regions;
            regions_freeze(&space->task_editor);
        }
    } else if (steady) {
        bool is_late = mapping->time && mapping->time < process->last_mapped;
        process->steady_regions = is_late ? NULL
                                          : regions_set(&space->task_editor, steady, mapping->start,
                                                        mapping->end, mapping);
    }
}

struct view kept_views_add(struct kept_views *kept, const struct view *view, bool with_process)
{
    struct view copy = {&no_task, &no_user_space, view->kernel, view->time};
    if (!with_process)
        return copy;
    LOCKED(&kept->lock);
    copy.task = ARENA_CLONE(&kept->arena, view->task);
    copy.user = table_get(&kept->snapshots, view->user->serial);
    if (!copy.user) {
        struct copier copier = {&kept->arena, .kept_regions = &kept->regions};
        copy.user = view->user;
        copy_snapshot(&copier, &copy.user);
        table_free(&copier.copies);
        table_add(&kept->snapshots, copy.user->serial, (void *)copy.user);
    }
    return copy;
}

void kept_views_free(struct kept_views *kept)
{
    table_free(&kept->regions);
    table_free(&kept->snapshots);
    arena_free(&kept->arena);
}

struct view space_keep_view(const struct space *space, const struct view *view, bool with_process)
{
    return kept_views_add(space->kept, view, with_process);
}

uint64_t space_next_serial(const struct space *space)
{
    return space->snapshot_count + 1;
}

void space_renew_snapshots(struct space *space)
{
    struct live_process *process;
    for (size_t at = 0; (process = table_next(&space->present.processes, &at));)
        process->snapshot = NULL;
    space->present.host.snapshot = NULL;
}
