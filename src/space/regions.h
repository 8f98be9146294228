/*
 * The regions of an address space, as a persistent tree: a change copies the path to it, so every
 * root that was handed out stays valid, and is read without locks. NULL is the empty tree.
 */
#pragma once

#include "base/arena.h"
#include "space/mapping.h"

/* The part of a mapping that is still visible. */
struct region {
    uint64_t start;
    uint64_t end;
    const struct mapping *mapping;
    struct region *left;
    struct region *right;
    uint64_t priority : 24;
    uint64_t serial : 40; /* unlike its address, it is never used again */
};

/* Nodes made since the last freeze have not been handed out, and are changed in place. */
struct region_editor {
    struct arena *arena;
    uint64_t random;
    uint64_t nodes;
    uint64_t frozen_nodes;
};

/* From here on, changes copy the nodes that exist now. */
static inline void regions_freeze(struct region_editor *editor)
{
    editor->frozen_nodes = editor->nodes;
}

/* Puts `mapping` over the range, or with NULL clears it. Returns the new root. */
struct region *regions_set(struct region_editor *editor, struct region *root, uint64_t start,
                           uint64_t end, const struct mapping *mapping);

/* The region that holds `address`, else the first above it, else NULL. */
const struct region *regions_from(const struct region *root, uint64_t address);
/* The last region that ends at or below `address`, or NULL. */
const struct region *regions_before(const struct region *root, uint64_t address);

static inline const struct mapping *regions_find(const struct region *root, uint64_t address)
{
    const struct region *region = regions_from(root, address);
    return region && region->start <= address ? region->mapping : NULL;
}

#define regions_each(region, root) \
    for (const struct region *region = regions_from(root, 0); region; \
         region = regions_from(root, region->end))
