/* Unwinds the user part of a stack from a sample's registers and its copy of the stack. */
#pragma once

#include "perfdata/sample.h"
#include "resolve/lookup.h"
#include "unwind/info.h"

enum { TRAIL_COUNT = 16, TRAIL_LENGTH = 32 };

/* Where the frames of a task's last stack lay. The outer ones of the next mostly lie there too. */
struct trail {
    size_t count;
    uint64_t addresses[TRAIL_LENGTH];
};

/* One thread's state. */
struct stack_builder {
    struct lookup *lookup;
    const struct arch *arch; /* of the kernel; NULL if unknown */
    struct info_cache infos;
    struct trail trails[TRAIL_COUNT]; /* by tid; they only serve prefetching */
};

/* Of the task that the registers belong to; NULL if we cannot unwind it. */
const struct arch *task_arch(const struct arch *kernel, const struct sample_registers *registers);
/* Without the signature that arm64 may have put in its upper bits. */
uint64_t plain_return_address(const struct arch *arch, const struct view *view, uint64_t address);

/* Appends frames until `stack` holds `limit`. REASON_NONE if the sample has no user PC. */
struct stack_end walk_user_stack(struct stack_builder *builder, const struct sample *sample,
                                 const struct view *view, size_t limit, stack_list *stack);
