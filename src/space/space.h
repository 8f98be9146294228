/* Machines, tasks and mappings over time, built from side-band records. It opens no file. */
#pragma once

#include "perfdata/recording.h"
#include "space/era.h"
#include "space/view.h"

struct text_poke {
    uint64_t time;
    uint64_t address;
    struct span old_bytes;
    struct span new_bytes;
};

typedef ARRAY(struct text_poke) text_poke_list;

/* `recording` supplies the build-id table, and may be NULL. */
struct space *space_create(const struct recording *recording);
void space_destroy(struct space *space);
/* For --guest-code: a guest's views then have the mappings of its VMM as their user space. */
void space_let_guests_run_vmm_code(struct space *space);

/* One thread at a time feeds records, and takes views of the present. */
void space_apply(struct space *space, const struct record *record);
struct view space_view(struct space *space, const struct record *record);
/* The same for each of `count` records. */
void space_views(struct space *space, const struct record *records, size_t count,
                 struct view *views);
/* NULL until the host kernel's mapping has been met. */
const struct mapping *space_kernel_core(const struct space *space);

/* The mappings of each process of the present, for the length of the call. */
void space_each_process(const struct space *space,
                        void (*visit)(void *context, const struct user_space *user), void *context);

/* Forgets the present for another pass. A finished history and views in no era stay valid. */
void space_restart(struct space *space);

/*
 * After a pass, unless there is a history: makes one of only the text pokes and the host's kernel
 * as it was at the end. No other thread may be using the space.
 */
void space_keep_kernel(struct space *space);

/* The pass between these two calls is remembered. Afterwards any thread may use what follows. */
void space_begin_history(struct space *space);
void space_end_history(struct space *space);

/* The host as thread `tid` saw it. UINT64_MAX is the end of the recording. */
struct view space_view_at(const struct space *space, int32_t tid, uint64_t time);
/* Whether the recording ever mentions this thread. */
bool space_knows_task(const struct space *space, int32_t tid);
/* The pids of the host's processes, ascending. */
const int32_t *space_pids(const struct space *space, size_t *count);
bool space_has_guests(const struct space *space);
/* In time order; empty without a history. */
const text_poke_list *space_text_pokes(const struct space *space);
