/* Applies side-band records to the present, and takes views of it. */
#include "base/text.h"
#include "space/ksymbols.h"
#include "space/state.h"

#include <stdio.h>

struct space *space_create(const struct recording *recording)
{
    struct space *space = NEW(struct space);
    /* Any seed gives the same answers; one that input cannot foresee keeps the trees shallow. */
    space->task_editor = space->kernel_editor =
        (struct region_editor){.arena = &space->arena, .random = (uintptr_t)space};
    space->backings = (struct backings){.arena = &space->arena, .recording = recording};
    space->kept = ARENA_NEW(&space->arena, struct kept_views);
    return space;
}

void space_let_guests_run_vmm_code(struct space *space)
{
    space->guests_run_vmm_code = true;
}

void space_destroy(struct space *space)
{
    if (!space)
        return;
    space_restart(space);
    world_free(&space->past);
    backings_free(&space->backings);
    interner_free(&space->comms);
    text_free(&space->comm);
    array_free(&space->pids);
    kept_views_free(space->kept);
    arena_free(&space->arena);
    free(space);
}

void space_restart(struct space *space)
{
    world_free(&space->present);
    era_release(space->era);
    space->era = NULL;
    space->task_editor.arena = &space->arena;
}

static const struct user_space *user_snapshot(struct space *space, struct live_process *process)
{
    if (!process->snapshot) {
        struct user_space *user = ARENA_NEW(task_arena(space), struct user_space);
        *user = (struct user_space){
            ++space->snapshot_count, process->identity,
            process->regions,        process->is_past_exec ? NULL : process->before_exec,
            process->jitdumps,       process->steady_regions};
        process->snapshot = user;
        regions_freeze(&space->task_editor);
    }
    return process->snapshot;
}

static void complete_guest(struct space *space, struct kernel_space *guest)
{
    const struct live_kernel *host = &space->present.host;
    guest->host = ARENA_CLONE(
        &space->arena, &((struct kernel_space){.core = host->core, .modules = host->modules}));
    const struct live_kernel *lender = table_get(&space->present.guests, (uint32_t)DEFAULT_GUEST);
    if (lender && !guest->core && !guest->modules) {
        guest->core = lender->core;
        guest->modules = lender->modules;
        guest->is_borrowed = true;
    }
}

const struct kernel_space *kernel_snapshot(struct space *space, struct live_kernel *kernel)
{
    if (!kernel->snapshot) {
        struct kernel_space *copy = ARENA_NEW(&space->arena, struct kernel_space);
        *copy = (struct kernel_space){kernel->guest_pid, kernel->core, kernel->modules,
                                      kernel->symbols, kernel->tracks_bpf};
        copy->cgroups = space->present.cgroups;
        if (kernel->guest_pid)
            complete_guest(space, copy);
        kernel->snapshot = copy;
        regions_freeze(&space->kernel_editor);
    }
    return kernel->snapshot;
}

static void process_changed(struct space *space, struct live_process *process, uint64_t time)
{
    process->snapshot = NULL;
    if (space->remembering)
        history_add(&process->versions, time, user_snapshot(space, process));
}

static void kernel_changed(struct space *space, struct live_kernel *kernel, uint64_t time)
{
    kernel->snapshot = NULL;
    if (space->remembering)
        history_add(&kernel->versions, time, kernel_snapshot(space, kernel));
}

static struct live_kernel *kernel_of(struct space *space, int32_t guest_pid)
{
    if (!guest_pid)
        return &space->present.host;
    struct live_kernel *kernel = table_get(&space->present.guests, (uint32_t)guest_pid);
    if (!kernel) {
        kernel = ARENA_NEW(&space->arena, struct live_kernel);
        kernel->guest_pid = guest_pid;
        table_add(&space->present.guests, (uint32_t)guest_pid, kernel);
    }
    return kernel;
}

/* Starts a new life of the pid, with nothing mapped. The caller describes it. */
static struct process *renew_process(struct space *space, struct live_process *process)
{
    struct process *identity = ARENA_NEW(task_arena(space), struct process);
    *process = (struct live_process){.identity = identity, .versions = process->versions};
    return identity;
}

static struct live_process *process_of(struct space *space, int32_t guest_pid, int32_t pid)
{
    uint64_t key = process_key(guest_pid, pid);
    struct live_process *process = table_get(&space->present.processes, key);
    if (!process) {
        process = ARENA_NEW(task_arena(space), struct live_process);
        *renew_process(space, process) = (struct process){.pid = pid, .guest_pid = guest_pid};
        table_add(&space->present.processes, key, process);
    }
    return process;
}

static const char *intern_comm(struct space *space, struct span name)
{
    space->comm.size = 0;
    text_add_printable(&space->comm, name.data, name.size);
    return intern_string(&space->comms, text_string(&space->comm));
}

/* What a record says of a task. It fits in two registers. */
struct task_facts {
    int32_t pid;
    int32_t tid;
    const char *comm; /* or NULL */
};

static void give_identity(struct space *space, struct live_task *task, struct task_facts facts,
                          uint64_t predecessors)
{
    struct task *identity = ARENA_NEW(task_arena(space), struct task);
    *identity = (struct task){facts.pid, facts.tid, facts.comm, predecessors};
    task->identity = identity;
}

/* Without a `comm`, the task is named as perf names it. */
static void name_task(struct space *space, struct live_task *task, struct task_facts identity)
{
    if (!identity.comm) {
        char name[16] = "swapper";
        if (identity.tid)
            snprintf(name, sizeof name, ":%d", identity.tid);
        identity.comm = intern_comm(space, (struct span){(const uint8_t *)name, strlen(name)});
    }
    bool keeps_name = task->identity && task->identity->comm == identity.comm;
    give_identity(space, task, identity,
                  keeps_name
                      ? task->identity->predecessors
                      : *array_at(&space->present.exits_by_comm, interned_id(identity.comm)));
}

static const struct task *named_identity(struct space *space, struct live_task *task)
{
    if (!task->identity->comm)
        name_task(space, task, (struct task_facts){task->identity->pid, task->identity->tid});
    return task->identity;
}

/* Names are kept for good, so one is made up only when it is needed: a real one often follows. */
static void set_identity(struct space *space, struct live_task *task, struct task_facts identity,
                         uint64_t time)
{
    task->has_comm = identity.comm;
    if (identity.comm || space->remembering || (task->identity && task->identity->comm))
        name_task(space, task, identity);
    else
        give_identity(space, task, identity, 0);
    if (space->remembering)
        history_add(&task->versions, time, task->identity);
}

/* A `comm` is only for a task that is not known yet. */
static struct live_task *task_of(struct space *space, int32_t guest_pid, struct task_facts identity,
                                 uint64_t time)
{
    uint64_t key = task_key(guest_pid, identity.pid, identity.tid);
    struct live_task *task = table_get(&space->present.tasks, key);
    if (task && (task->identity->pid == identity.pid || identity.pid == -1))
        return task;

    /* A known tid in another process was reused, and its FORK record lost. */
    if (!task) {
        task = ARENA_NEW(task_arena(space), struct live_task);
        table_add(&space->present.tasks, key, task);
    } else if (task->identity->pid == -1 && task->has_comm) {
        identity.comm = task->identity->comm;
    }
    task->has_exited = identity.tid == -1;
    task->process = process_of(space, guest_pid, identity.pid);
    set_identity(space, task, identity, time);
    return task;
}

/* For a record that only a living task gives. */
static struct live_task *living_task(struct space *space, int32_t guest_pid,
                                     struct task_facts identity, uint64_t time)
{
    struct live_task *task = task_of(space, guest_pid, identity, time);
    task->has_exited = false;
    return task;
}

static void apply_comm(struct space *space, const struct record *record)
{
    struct comm_record comm;
    if (!comm_parse(record, &comm))
        return;
    struct live_task *task = living_task(space, record->guest_pid,
                                         (struct task_facts){comm.pid, comm.tid}, record->time);
    struct task_facts identity = {task->identity->pid, comm.tid, intern_comm(space, comm.name)};
    set_identity(space, task, identity, record->time);
    if (!(record->misc & MISC_COMM_EXEC))
        return;

    const struct user_space *old = user_snapshot(space, task->process);
    *renew_process(space, task->process) =
        (struct process){identity.pid, record->guest_pid, record->time};
    task->process->before_exec = old;
    process_changed(space, task->process, record->time);
}

static void apply_fork(struct space *space, const struct record *record)
{
    struct task_record fork;
    if (!task_parse(record, &fork))
        return;
    int32_t guest_pid = record->guest_pid;
    table_prefetch(&space->present.tasks, task_key(guest_pid, fork.pid, fork.tid));
    table_prefetch(&space->present.processes, process_key(guest_pid, fork.pid));
    const struct live_task *parent = living_task(
        space, guest_pid, (struct task_facts){fork.parent_pid, fork.parent_tid}, record->time);
    struct task_facts identity = {fork.pid, fork.tid,
                                  parent->has_comm ? parent->identity->comm : NULL};
    struct live_task *child = living_task(space, guest_pid, identity, record->time);

    /* Such a record only announces a task that was running already. Old perfs set no flag. */
    bool synthesised = (record->misc & MISC_FORK_SYNTHESISED) || !fork.time;
    if (!synthesised || !child->has_comm)
        set_identity(space, child, identity, record->time);
    if (synthesised || child->process == parent->process)
        return;

    const struct live_process *source = parent->process;
    *renew_process(space, child->process) =
        (struct process){fork.pid, guest_pid, record->time, source->identity};
    child->process->regions = source->regions;
    child->process->steady_regions = source->steady_regions;
    child->process->program = source->program;
    child->process->jitdumps = source->jitdumps;
    regions_freeze(&space->task_editor);
    process_changed(space, child->process, record->time);
}

/* Remappers round outwards, so of the texts under the range this takes the one most covered. */
static const struct mapping *text_replaced_by(const struct live_process *process,
                                              const struct mapping *anonymous)
{
    const struct mapping *best = NULL;
    uint64_t best_size = 0;
    for (const struct region *region = regions_from(process->regions, anonymous->start);
         region && region->start < anonymous->end;
         region = regions_from(process->regions, region->end)) {
        const struct mapping *old = region->mapping;
        if (old->backing->kind == BACKING_ANONYMOUS)
            old = old->replaced;
        if (!old || !old->executable || old->backing->kind != BACKING_FILE)
            continue;
        uint64_t start = MAX(old->start, anonymous->start);
        uint64_t end = MIN(old->end, anonymous->end);
        if (start < end && end - start > best_size) {
            best = old;
            best_size = end - start;
        }
    }
    return best;
}

static void add_jitdump(struct space *space, struct live_process *process,
                        const struct backing *backing)
{
    enum { DUMP_LIMIT = 256 };
    const struct mapped_dump *latest = process->jitdumps;
    for (const struct mapped_dump *known = latest; known; known = known->earlier)
        if (known->backing == backing)
            return;
    if (latest && latest->count == DUMP_LIMIT)
        latest = latest->earlier;
    struct mapped_dump dump = {backing, latest, latest ? latest->count + 1 : 1};
    process->jitdumps = ARENA_CLONE(&space->arena, &dump);
}

/* The first region from `start` on that lies under the mapping, and was mapped after it. */
static const struct region *next_newer(const struct region *regions, uint64_t start,
                                       const struct mapping *mapping)
{
    const struct region *region = regions_from(regions, start);
    while (region && region->start < mapping->end && region->mapping->time <= mapping->time)
        region = regions_from(regions, region->end);
    return region && region->start < mapping->end ? region : NULL;
}

static void map_in_process(struct space *space, struct live_process *process,
                           struct mapping *mapping)
{
    const struct backing *backing = mapping->backing;
    if (backing->kind == BACKING_ANONYMOUS) {
        mapping->replaced = text_replaced_by(process, mapping);
    } else if (backing->kind == BACKING_FILE) {
        const char *name = base_name(backing->path);
        if (starts_with(name, "jit-") && strstr(name, ".dump"))
            add_jitdump(space, process, backing);
        else if (!process->program && mapping->executable)
            process->program = backing;
        mapping->is_program = backing == process->program;
    }
    update_steady_regions(space, process, mapping);
    uint64_t start = mapping->start;
    /* A record that comes late leaves alone what was mapped after it. */
    bool is_late = mapping->time && mapping->time < process->last_mapped;
    for (const struct region *region;
         is_late && (region = next_newer(process->regions, start, mapping));) {
        uint64_t gap_end = region->start;
        uint64_t next = region->end;
        if (start < gap_end)
            process->regions =
                regions_set(&space->task_editor, process->regions, start, gap_end, mapping);
        start = next;
    }
    if (!is_late || start < mapping->end)
        process->regions =
            regions_set(&space->task_editor, process->regions, start, mapping->end, mapping);
    process->last_mapped = MAX(process->last_mapped, mapping->time);
    process_changed(space, process, mapping->time);
}

static void map_in_kernel(struct space *space, struct live_kernel *kernel,
                          const struct mapping *mapping)
{
    if (mapping->backing->kind != BACKING_KERNEL)
        kernel->modules = regions_set(&space->kernel_editor, kernel->modules, mapping->start,
                                      mapping->end, mapping);
    else if (!kernel->core)
        kernel->core = mapping;
    kernel_changed(space, kernel, mapping->time);
}

/* Guests go by the pid of their VMM. */
static int32_t guest_of(const struct record *record, int32_t pid)
{
    enum cpu_mode mode = record_mode(record);
    if (record->guest_pid || (mode != MODE_GUEST_KERNEL && mode != MODE_GUEST_USER))
        return record->guest_pid;
    return pid ? pid : DEFAULT_GUEST;
}

static void apply_mmap(struct space *space, const struct record *record)
{
    struct mmap_record mmap;
    if (!mmap_parse(record, &mmap))
        return;
    enum cpu_mode mode = record_mode(record);
    bool in_kernel = mode == MODE_KERNEL || mode == MODE_GUEST_KERNEL ||
                     (mode == MODE_UNKNOWN && mmap.pid == -1);
    int32_t guest_pid = guest_of(record, mmap.pid);
    if (in_kernel && guest_pid != record->guest_pid)
        drop_host_identity(&space->backings, space->present.host.core, &mmap);
    struct mapping mapping =
        mapping_of_mmap(&space->backings, &mmap, record->time, in_kernel, guest_pid);
    if (in_kernel) {
        map_in_kernel(space, kernel_of(space, guest_pid), ARENA_CLONE(&space->arena, &mapping));
        return;
    }
    const struct live_task *task =
        living_task(space, guest_pid, (struct task_facts){mmap.pid, mmap.tid}, record->time);
    const struct process *life = task->process->identity;
    bool is_before_exec = record->time && record->time < life->start_time && !life->forked_from;
    if (!is_before_exec)
        map_in_process(space, task->process, ARENA_CLONE(task_arena(space), &mapping));
}

static void apply_ksymbol(struct space *space, const struct record *record)
{
    struct ksymbol_record ksymbol;
    if (!ksymbol_parse(record, &ksymbol) || !ksymbol.length)
        return;
    struct live_kernel *kernel = kernel_of(space, record->guest_pid);
    kernel->tracks_bpf |= ksymbol.type == KSYMBOL_BPF;
    kernel->symbols = ksymbols_apply(&space->kernel_editor, &space->backings, kernel->symbols,
                                     ksymbol, record->time);
    kernel_changed(space, kernel, record->time);
}

static struct span kept_bytes(struct space *space, struct span bytes)
{
    return (struct span){arena_copy(&space->arena, bytes.data, bytes.size), bytes.size};
}

static void remember_poke(struct space *space, const struct record *record)
{
    struct text_poke_record poke;
    if (space->has_history || record->guest_pid || !text_poke_parse(record, &poke))
        return;
    text_poke_list *pokes = &space->present.pokes;
    uint64_t latest = pokes->count ? pokes->items[pokes->count - 1].time : 0;
    array_push(pokes, (struct text_poke){MAX(record->time, latest), poke.address,
                                         kept_bytes(space, poke.old_bytes),
                                         kept_bytes(space, poke.new_bytes)});
}

static void apply_cgroup(struct space *space, const struct record *record)
{
    struct cgroup_record cgroup;
    if (!cgroup_parse(record, &cgroup) || record->guest_pid)
        return;
    struct world *world = &space->present;
    world->cgroups =
        cgroups_with(&space->arena, world->cgroups, cgroup.id, intern_comm(space, cgroup.path));
    kernel_changed(space, &world->host, record->time);
    struct live_kernel *guest;
    for (size_t at = 0; (guest = table_next(&world->guests, &at));)
        guest->snapshot = NULL;
}

void space_apply(struct space *space, const struct record *record)
{
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        apply_mmap(space, record);
        break;
    case RECORD_COMM:
        apply_comm(space, record);
        break;
    case RECORD_FORK:
        apply_fork(space, record);
        break;
    case RECORD_EXIT:
        if (space->remembering)
            space_view(space, record);
        else
            space_apply_exit(space, record);
        break;
    case RECORD_KSYMBOL:
        apply_ksymbol(space, record);
        break;
    case RECORD_CGROUP:
        apply_cgroup(space, record);
        break;
    case RECORD_TEXT_POKE:
        remember_poke(space, record);
        break;
    default:
        /* So that the history knows tasks and guests that have no records of their own. */
        if (space->remembering)
            space_view(space, record);
    }
}

__attribute__((noinline)) static struct view make_view(struct space *space,
                                                       const struct record *record)
{
    struct live_task *task = task_of(space, record->guest_pid,
                                     (struct task_facts){record->pid, record->tid}, record->time);
    task->last_seen = record->time;
    struct live_process *process = task->process;
    if (process->before_exec && !process->is_past_exec && record->type == RECORD_SAMPLE &&
        record_mode(record) == MODE_USER) {
        process->is_past_exec = true;
        if (!may_have_late_samples(space->backings.recording))
            process->before_exec = NULL;
        process_changed(space, process, record->time);
    }
    if (slept_before_exec(process, record))
        return (struct view){named_identity(space, task), process->before_exec,
                             kernel_snapshot(space, &space->present.host), record->time};
    /* A guest's sample names the VMM's thread, whose mappings are not the guest's. */
    int32_t guest_pid = guest_of(record, record->pid);
    return (struct view){
        .task = named_identity(space, task),
        .user = guest_pid == record->guest_pid || space->guests_run_vmm_code
                    ? user_snapshot(space, process)
                    : &no_user_space,
        .kernel = kernel_snapshot(space, kernel_of(space, guest_pid)),
        .time = record->time,
    };
}

/* Nearly every sample is of a known task of the host, which has not changed since its last one. */
static inline const struct live_task *steady_task(const struct space *space,
                                                  const struct record *record)
{
    const struct live_task *task =
        table_get(&space->present.tasks, task_key(0, record->pid, record->tid));
    bool is_steady = task && !task->has_exited && task->identity->pid == record->pid &&
                     task->identity->comm && !task->process->before_exec &&
                     task->process->snapshot && space->present.host.snapshot &&
                     !guest_of(record, record->pid);
    return is_steady ? task : NULL;
}

static struct view view_of(const struct space *space, const struct live_task *steady, uint64_t time)
{
    return (struct view){steady->identity, steady->process->snapshot, space->present.host.snapshot,
                         time};
}

static bool is_alike(const struct record *a, const struct record *b)
{
    return a->pid == b->pid && a->tid == b->tid && a->misc == b->misc &&
           a->guest_pid == b->guest_pid;
}

void space_views(struct space *space, const struct record *records, size_t count,
                 struct view *views)
{
    /* By tid: the last of these records that had a steady task, counted from 1. */
    uint16_t recent[32] = {0};
    size_t first_valid = 0; /* make_view() may change any task */
    for (size_t i = 0; i < count; i++) {
        const struct record *record = &records[i];
        uint16_t *known = &recent[(uint32_t)record->tid % COUNT_OF(recent)];
        if (*known > first_valid && is_alike(record, &records[*known - 1])) {
            views[i] = views[*known - 1];
            views[i].time = record->time;
            continue;
        }
        const struct live_task *task = steady_task(space, record);
        if (task) {
            views[i] = view_of(space, task, record->time);
            *known = i < UINT16_MAX ? (uint16_t)(i + 1) : 0;
        } else {
            views[i] = make_view(space, record);
            first_valid = i;
        }
    }
}

struct view space_view(struct space *space, const struct record *record)
{
    const struct live_task *task = steady_task(space, record);
    return task ? view_of(space, task, record->time) : make_view(space, record);
}

const struct mapping *space_kernel_core(const struct space *space)
{
    return space->present.host.core;
}
