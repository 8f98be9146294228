/* An address space as a list of regions, each with its source of names and of bytes. */
#include "analysis/explain/facts.h"
#include "resolve/anonymous.h"
#include "resolve/claims.h"
#include "resolve/kernel/kernel.h"

struct sampled_process {
    uint64_t samples;
    struct view last_view;
};

struct census {
    const struct explain_question *question;
    struct table processes;
    struct arena arena;
};

static void count_sample(void *context, const struct named_sample *sample)
{
    struct census *census = context;
    const struct task *task = sample->view.task;
    /* The idle task and kernel threads are often the busiest, and have nothing to show. */
    if (!question_admits(census->question, task->pid, task->tid) || !sample->view.user->regions)
        return;
    struct sampled_process *process = table_get(&census->processes, (uint32_t)task->pid);
    if (!process) {
        process = ARENA_NEW(&census->arena, struct sampled_process);
        table_add(&census->processes, (uint32_t)task->pid, process);
    }
    process->samples++;
    process->last_view = sample->view;
}

static const struct sampled_process *busiest(const struct census *census)
{
    const struct sampled_process *best = NULL;
    const struct sampled_process *process;
    for (size_t at = 0; (process = table_next(&census->processes, &at));)
        if (!best || process->samples > best->samples ||
            (process->samples == best->samples &&
             process->last_view.task->pid < best->last_view.task->pid))
            best = process;
    return best;
}

static int32_t first_pid_with_mappings(const struct space *space)
{
    size_t count;
    const int32_t *pids = space_pids(space, &count);
    for (size_t i = 0; i < count; i++)
        if (space_view_at(space, pids[i], UINT64_MAX).user->regions)
            return pids[i];
    return -1;
}

static struct view choose_view(const struct space *space, const struct census *census)
{
    const struct explain_question *question = census->question;
    const struct sampled_process *process = busiest(census);
    if (process && !question->has_time)
        return process->last_view;
    int32_t tid = question->has_pid ? question->pid
                  : process         ? process->last_view.task->pid
                                    : first_pid_with_mappings(space);
    return space_view_at(space, tid, question->has_time ? question->time : UINT64_MAX);
}

/* A process's regions are described in the same terms as the kernel's. */
static json_t *region_entry(const struct kernel_region *region, const char *mode)
{
    json_t *entry = json_object();
    json_set(entry, "start", json_address(region->start));
    json_set(entry, "end", json_address(region->end));
    set_string(entry, "mode", mode);
    set_string(entry, "kind", object_kind_word(region->object));
    set_string(entry, "object", region->object->recorded_path);
    set_string(entry, "name",
               region->object->in_kernel ? region->object->name : region->object->recorded_path);
    set_string(entry, "names", region->names);
    set_string(entry, "bytes", region->bytes);
    set_reason(entry, "reason", region->missing);
    set_reason(entry, "doubt", region->doubt);
    set_string(entry, "names_remedy",
               region->missing ? object_remedy(region->object, region->missing) : NULL);
    set_string(entry, "bytes_remedy", region->remedy);
    return entry;
}

static enum cpu_mode user_mode(const struct view *view)
{
    return view->kernel->guest_pid ? MODE_GUEST_USER : MODE_USER;
}

static json_t *code_entry(struct resolver *resolver, const struct view *view, uint64_t start,
                          uint64_t end)
{
    struct place place = resolver_place(resolver, view, user_mode(view), start);
    struct object *object = place.object;
    struct kernel_region region = {start, end, object, object_names_source(object)};
    /* That the first byte has no symbol says nothing of the region, unless the file has none. */
    enum reason missing = object_name(object, place.address).missing;
    if (missing != REASON_BETWEEN_SYMBOLS && !(region.names && missing == REASON_ANONYMOUS_CODE))
        region.missing = missing;
    /* A vdso is always stripped, and exports what programs call. */
    if (object->kind == OBJECT_VDSO && region.names && missing == REASON_NO_SYMBOLS)
        region.missing = REASON_NONE;
    region.doubt = place.doubt;
    if (!region.doubt && region.names && object->search)
        region.doubt = object->search->found.doubt;

    uint8_t byte;
    struct code_origin origin;
    if (object_read(object, place.address, view->time, &byte, 1, &origin))
        region.bytes = origin.source;
    else if (object->kind != OBJECT_JIT && !object_is_contradicted(object) && object->search &&
             object->search->found.file)
        region.bytes = object->search->found.file->path; /* the mapping starts before the code */
    else
        region.remedy = origin.remedy;
    json_t *entry = region_entry(&region, "user");
    if (region.missing == REASON_ANONYMOUS_CODE && wants_hint(object) && place.mapping)
        set_hint_remedy(entry, "names_remedy", place.mapping, view->task->pid);
    return entry;
}

/* Hints may cut anonymous memory into several pieces. */
static uint64_t end_of_piece(struct resolver *resolver, const struct view *view,
                             const struct region *region, uint64_t start)
{
    if (region->mapping->backing->kind != BACKING_ANONYMOUS)
        return region->end;
    struct anonymous_code *code = resolver_anonymous_code(resolver);
    const struct object *object = resolver_place(resolver, view, user_mode(view), start).object;
    uint64_t end = start;
    do
        end = anonymous_code_next_edge(code, view, end);
    while (end < region->end &&
           resolver_place(resolver, view, user_mode(view), end).object == object);
    return MIN(end, region->end);
}

static void add_process_regions(json_t *list, struct resolver *resolver, const struct view *view)
{
    regions_each (region, view->user->regions) {
        if (!region->mapping->executable)
            continue;
        for (uint64_t start = region->start, end; start < region->end; start = end) {
            end = end_of_piece(resolver, view, region, start);
            json_append(list, code_entry(resolver, view, start, end));
        }
    }
}

static json_t *maps_of(struct session *session, const struct census *census)
{
    struct view view = choose_view(session->space, census);
    json_t *maps = json_object();
    json_t *regions = json_array();
    set_view(maps, &view);
    json_set(maps, "sampled_processes", json_count(census->processes.count));
    if (census->question->mode != MODE_KERNEL)
        add_process_regions(regions, session->resolver, &view);
    if (census->question->mode != MODE_USER) {
        AUTO_ARRAY kernel_region_list kernel =
            kernels_regions(resolver_kernels(session->resolver), &view);
        array_each (region, &kernel)
            json_append(regions, region_entry(region, "kernel"));
    }
    json_set(maps, "regions", regions);
    return maps;
}

json_t *explain_maps(struct session *session, const struct replay_options *options,
                     const struct explain_question *question, struct error *error)
{
    struct census census = {.question = question};
    struct replay_options in_order = *options;
    in_order.one_thread = true;
    struct sink sink = {.context = &census, .sample = count_sample};
    json_t *maps = NULL;
    if (check_question(session, question, error) && replay(session, &in_order, &sink, NULL, error))
        maps = maps_of(session, &census);
    table_free(&census.processes);
    arena_free(&census.arena);
    return maps;
}
