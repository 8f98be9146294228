/* The paths of cgroups by id. A tree is immutable, so views share it; NULL is the empty one. */
#pragma once

#include "base/arena.h"

struct cgroups;

/* A tree that also has this cgroup. */
const struct cgroups *cgroups_with(struct arena *arena, const struct cgroups *tree, uint64_t id,
                                   const char *path);
/* NULL if the id is not known. */
const char *cgroup_path(const struct cgroups *tree, uint64_t id);
