/* Questions about any moment of a pass that was remembered. */
#include "space/state.h"

const struct task no_task = {-1, -1, ":-1"};
static const struct process no_process = {.pid = -1};
const struct user_space no_user_space = {.process = &no_process};

void history_add(history *versions, uint64_t time, const void *value)
{
    /* A late record takes effect when it is met, as it does in a replay. */
    if (versions->count && versions->items[versions->count - 1].time >= time)
        versions->items[versions->count - 1].value = value;
    else
        array_push(versions, (struct version){time, value});
}

static const void *version_at(const history *versions, uint64_t moment, const void *before_first)
{
    size_t count = count_up_to(versions->items, versions->count, time, moment);
    return count ? versions->items[count - 1].value : before_first;
}

void world_free(struct world *world)
{
    struct live_task *task;
    for (size_t at = 0; (task = table_next(&world->tasks, &at));)
        array_free(&task->versions);
    struct live_process *process;
    for (size_t at = 0; (process = table_next(&world->processes, &at));)
        array_free(&process->versions);
    struct live_kernel *guest;
    for (size_t at = 0; (guest = table_next(&world->guests, &at));)
        array_free(&guest->versions);
    array_free(&world->host.versions);
    table_free(&world->tasks);
    table_free(&world->processes);
    table_free(&world->guests);
    array_free(&world->exits_by_comm);
    array_free(&world->pokes);
    *world = (struct world){0};
}

void space_keep_kernel(struct space *space)
{
    if (space->has_history)
        return;
    space->has_history = true;
    history_add(&space->past.host.versions, 0, kernel_snapshot(space, &space->present.host));
    space->past.pokes = space->present.pokes;
    space->present.pokes = (text_poke_list){0};
}

void space_begin_history(struct space *space)
{
    space_restart(space);
    world_free(&space->past);
    space->pids.count = 0;
    space->remembering = true;
}

static int compare_pids(const void *a, const void *b)
{
    return ORDER(*(const int32_t *)a, *(const int32_t *)b);
}

void space_end_history(struct space *space)
{
    space->remembering = false;
    space->has_history = true;
    space->past = space->present;
    space->present = (struct world){0};
    const struct live_process *process;
    for (size_t at = 0; (process = table_next(&space->past.processes, &at));)
        if (!process->identity->guest_pid && process->identity->pid >= 0)
            array_push(&space->pids, process->identity->pid);
    array_sort(&space->pids, compare_pids);
}

static const struct live_task *past_task(const struct space *space, int32_t tid)
{
    return table_get(&space->past.tasks, task_key(0, tid, tid));
}

struct view space_view_at(const struct space *space, int32_t tid, uint64_t time)
{
    static const struct task idle = {0, 0, "swapper"};
    static const struct kernel_space no_kernel;

    struct view view = {
        .task = tid ? &no_task : &idle,
        .user = &no_user_space,
        .kernel = version_at(&space->past.host.versions, time, &no_kernel),
        .time = time,
    };
    const struct live_task *task = past_task(space, tid);
    if (task)
        view.task = version_at(&task->versions, time, task->versions.items[0].value);
    const struct live_process *process =
        table_get(&space->past.processes, process_key(0, task ? view.task->pid : tid));
    if (process)
        view.user = version_at(&process->versions, time, &no_user_space);
    return view;
}

bool space_knows_task(const struct space *space, int32_t tid)
{
    return past_task(space, tid) || table_get(&space->past.processes, process_key(0, tid));
}

const int32_t *space_pids(const struct space *space, size_t *count)
{
    *count = space->pids.count;
    return space->pids.items;
}

bool space_has_guests(const struct space *space)
{
    return space->past.guests.count > 0;
}

const text_poke_list *space_text_pokes(const struct space *space)
{
    return &space->past.pokes;
}
