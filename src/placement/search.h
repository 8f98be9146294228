/* Finds where the candidates lay in one process. */
#pragma once

#include "placement/fit.h"

struct placement_result {
    placement_list placed;
    size_t unplaced_count; /* of the process's addresses and stacks */
    /* The first two placements that both fit well; their blocks are NULL if there are none. */
    struct placement rivals[2];
    bool gave_up; /* there were too many placements to test */
};

/* Moves the process's stacks on, past the code that is placed. The caller frees `placed`. */
struct placement_result placement_search(const struct candidates *candidates,
                                         struct unnamed_code *code,
                                         struct unnamed_process *process);
