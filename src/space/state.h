/* The changing state behind the views, shared by the files of this folder. */
#pragma once

#include "base/intern.h"
#include "base/text.h"
#include "space/backings.h"
#include "space/space.h"

/* What something was from `time` on. */
struct version {
    uint64_t time;
    const void *value;
};

typedef ARRAY(struct version) history;

struct live_process {
    const struct process *identity;
    struct region *regions;
    struct region *steady_regions;
    const struct user_space *before_exec;
    bool is_past_exec; /* `before_exec` is then only kept for the totals of --off-cpu */
    uint64_t last_mapped;
    const struct mapped_dump *jitdumps;
    const struct backing *program;
    const struct user_space *snapshot; /* NULL after a change */
    history versions;
};

struct live_task {
    const struct task *identity; /* may lack a comm, until it is in a view */
    struct live_process *process;
    bool has_comm;
    bool has_exited;
    uint64_t last_seen; /* if it has: the time of its latest record */
    history versions;
};

struct live_kernel {
    int32_t guest_pid;
    const struct mapping *core;
    struct region *modules;
    struct region *symbols;
    bool tracks_bpf;
    const struct kernel_space *snapshot; /* NULL after a change */
    history versions;
};

/* The state of one pass. */
struct world {
    struct table tasks;
    struct table processes;
    struct table guests;
    struct live_kernel host;
    const struct cgroups *cgroups;
    size_t exits;                  /* since tasks were last forgotten */
    ARRAY(uint64_t) exits_by_comm; /* by its id */
    text_poke_list pokes;
};

struct space {
    struct arena arena;
    struct era *era; /* NULL in a pass without eras */
    size_t era_limit;
    /* The first allocates all that belongs to tasks: in the era, if there is one. */
    struct region_editor task_editor, kernel_editor;
    uint64_t snapshot_count;
    struct backings backings;
    struct interner comms;
    struct text comm; /* scratch */
    struct world present;
    bool guests_run_vmm_code;

    bool remembering;
    bool has_history;
    struct world past;
    ARRAY(int32_t) pids;
    struct kept_views *kept;
};

extern const struct task no_task;
extern const struct user_space no_user_space;

static inline uint64_t process_key(int32_t guest_pid, int32_t pid)
{
    return (uint64_t)(uint32_t)guest_pid << 32 | (uint32_t)pid;
}

/* Tid 0 (idle, or outside the recorder's namespace) and -1 (dead) occur in many processes. */
static inline uint64_t task_key(int32_t guest_pid, int32_t pid, int32_t tid)
{
    if (tid > 0)
        return process_key(guest_pid, tid);
    return process_key(guest_pid, pid) ^ UINT64_C(1) << (tid ? 63 : 62);
}

static inline struct arena *task_arena(const struct space *space)
{
    return space->task_editor.arena;
}

/* Notes the exit of a task that is known, and now and then forgets those that are long gone. */
void space_apply_exit(struct space *space, const struct record *record);
/* perf record --off-cpu writes the samples of its BPF event last, for tasks of any age. */
bool may_have_late_samples(const struct recording *recording);
/* Whether the record is such a sample, with an address that only the program before has mapped. */
bool slept_before_exec(const struct live_process *process, const struct record *record);
/* Before a mapping is put into the process's regions. */
void update_steady_regions(struct space *space, struct live_process *process,
                           const struct mapping *mapping);
void history_add(history *versions, uint64_t time, const void *value);
const struct kernel_space *kernel_snapshot(struct space *space, struct live_kernel *kernel);
void world_free(struct world *world);
