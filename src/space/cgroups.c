#include "space/cgroups.h"

/* A digital search tree: each level branches on the next bit of the id, from the lowest. */
struct cgroups {
    uint64_t id;
    const char *path;
    const struct cgroups *children[2];
};

const struct cgroups *cgroups_with(struct arena *arena, const struct cgroups *tree, uint64_t id,
                                   const char *path)
{
    const struct cgroups *root = tree;
    const struct cgroups **link = &root;
    for (uint64_t bits = id;; bits >>= 1) {
        struct cgroups *copy = *link ? ARENA_CLONE(arena, *link) : ARENA_NEW(arena, struct cgroups);
        *link = copy;
        if (!copy->path || copy->id == id) {
            copy->id = id;
            copy->path = path;
            return root;
        }
        link = &copy->children[bits & 1];
    }
}

const char *cgroup_path(const struct cgroups *tree, uint64_t id)
{
    for (uint64_t bits = id; tree && tree->id != id; bits >>= 1)
        tree = tree->children[bits & 1];
    return tree ? tree->path : NULL;
}
