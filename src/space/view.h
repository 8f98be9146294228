/* What a task saw at one moment. It is immutable, and lives as long as the space, or see era.h. */
#pragma once

#include "space/cgroups.h"
#include "space/regions.h"

/* One life of a pid, from fork or exec to the next exec. */
struct process {
    int32_t pid;
    int32_t guest_pid;                 /* 0: the host */
    uint64_t start_time;               /* 0: before the recording */
    const struct process *forked_from; /* whose memory it inherited; NULL after exec */
};

struct task {
    int32_t pid;
    int32_t tid;
    const char *comm;      /* printable; equal names have equal pointers */
    uint64_t predecessors; /* threads of that name that had exited when it got the name */
};

/* A jit-PID.dump that a process mapped, or one of its ancestors. It lives as long as the space. */
struct mapped_dump {
    const struct backing *backing;
    const struct mapped_dump *earlier;
    unsigned count; /* with those before it */
};

struct user_space {
    uint64_t serial; /* stands for the rest; unlike its address, it is never used again */
    const struct process *process;
    const struct region *regions;
    /* Samples inside execve still carry user frames of the old program. NULL once it is over. */
    const struct user_space *before_exec;
    const struct mapped_dump *jitdumps; /* the latest, or NULL */
    /* For space_keep_view(): `regions` without what mprotect() did to JIT code; NULL if equal. */
    const struct region *steady_regions;
};

/* Stands for the pid of the guest that perf describes without saying which it is. */
enum { DEFAULT_GUEST = -1 };

struct kernel_space {
    int32_t guest_pid; /* 0: the host */
    /* NULL if not recorded. Its end is unreliable, so it is kept apart from the regions. */
    const struct mapping *core;
    const struct region *modules; /* and entry trampolines */
    const struct region *symbols; /* from KSYMBOL records, while they are registered */
    bool tracks_bpf; /* a KSYMBOL record has shown that the recording follows BPF programs */
    const struct cgroups *cgroups; /* the host's, also in a guest. Equal paths are one pointer */
    bool is_borrowed; /* a guest without mappings of its own has those of DEFAULT_GUEST */
    const struct kernel_space *host; /* of a guest; else NULL */
};

/* No member is NULL. */
struct view {
    const struct task *task;
    const struct user_space *user;
    const struct kernel_space *kernel;
    uint64_t time;
};
