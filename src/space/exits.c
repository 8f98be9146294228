/*
 * Samples trail a task's exit, and threads outlive their leader. So a task is forgotten only when
 * it has been silent for long, and a process with its last task.
 */
#include "perfdata/sample.h"
#include "space/state.h"

enum { FEWEST_EXITS = 1024 };

static const uint64_t LONGEST_SILENCE = UINT64_C(2000000000);

static bool is_long_gone(const struct live_task *task, uint64_t now)
{
    return task->has_exited && now > task->last_seen && now - task->last_seen > LONGEST_SILENCE;
}

static void forget_the_gone(struct world *world, uint64_t now)
{
    struct table tasks = {0}, processes = {0};
    table_reserve(&tasks, world->tasks.count);
    table_reserve(&processes, world->processes.count);
    struct live_task *task;
    for (size_t at = 0; (task = table_next(&world->tasks, &at));) {
        if (is_long_gone(task, now))
            continue;
        const struct process *process = task->process->identity;
        table_add(&tasks, table_key_before(&world->tasks, at), task);
        table_put(&processes, process_key(process->guest_pid, process->pid), task->process);
    }
    table_free(&world->tasks);
    table_free(&world->processes);
    world->tasks = tasks;
    world->processes = processes;
}

bool may_have_late_samples(const struct recording *recording)
{
    for (size_t i = 0; recording && i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if (event->attr.type == EVENT_SOFTWARE && event->attr.config == SOFTWARE_BPF_OUTPUT)
            return true;
    }
    return false;
}

bool slept_before_exec(const struct live_process *process, const struct record *record)
{
    struct sample sample;
    return process->before_exec && record->type == RECORD_SAMPLE && record->event &&
           record->event->is_off_cpu && sample_parse(record, &sample) &&
           !regions_find(process->regions, sample.ip) &&
           regions_find(process->before_exec->regions, sample.ip);
}

void space_apply_exit(struct space *space, const struct record *record)
{
    struct world *world = &space->present;
    struct task_record exit;
    /* Records without times are not in order, so its samples may be yet to come. */
    if (!record->time || !task_parse(record, &exit))
        return;
    struct live_task *task =
        table_get(&world->tasks, task_key(record->guest_pid, exit.pid, exit.tid));
    /* Tid 0 stands for any number of tasks. */
    if (!task || !exit.tid)
        return;
    if (task->identity->comm)
        ++*array_at(&world->exits_by_comm, interned_id(task->identity->comm));
    task->has_exited = true;
    task->last_seen = record->time;
    if (++world->exits < MAX(FEWEST_EXITS, world->tasks.count / 2))
        return;
    world->exits = 0;
    if (!may_have_late_samples(space->backings.recording))
        forget_the_gone(world, record->time);
}

void space_each_process(const struct space *space,
                        void (*visit)(void *context, const struct user_space *user), void *context)
{
    const struct live_process *process;
    for (size_t at = 0; (process = table_next(&space->present.processes, &at));)
        visit(context, &(struct user_space){.process = process->identity,
                                            .regions = process->regions,
                                            .before_exec = process->before_exec});
}
