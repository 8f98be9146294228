/* A treap ordered by start address. Regions never overlap. */
#include "space/regions.h"

#include "base/table.h"

#define SERIAL_MASK ((UINT64_C(1) << 40) - 1)

struct halves {
    struct region *below;
    struct region *above;
};

static struct region *editable(struct region_editor *editor, struct region *node)
{
    if (node->serial >= editor->frozen_nodes)
        return node;
    struct region *copy = ARENA_NEW(editor->arena, struct region);
    *copy = *node;
    copy->serial = editor->nodes++ & SERIAL_MASK;
    return copy;
}

/* `above` gets the regions that start at or after `address`. */
static struct halves split(struct region_editor *editor, struct region *node, uint64_t address)
{
    struct halves halves;
    struct region **below = &halves.below;
    struct region **above = &halves.above;
    while (node) {
        node = editable(editor, node);
        if (node->start < address) {
            *below = node;
            below = &node->right;
            node = node->right;
        } else {
            *above = node;
            above = &node->left;
            node = node->left;
        }
    }
    *below = *above = NULL;
    return halves;
}

static struct region *join(struct region_editor *editor, struct region *below, struct region *above)
{
    struct region *root;
    struct region **link = &root;
    while (below && above) {
        if (below->priority > above->priority) {
            *link = editable(editor, below);
            link = &(*link)->right;
            below = *link;
        } else {
            *link = editable(editor, above);
            link = &(*link)->left;
            above = *link;
        }
    }
    *link = below ? below : above;
    return root;
}

static struct region *append(struct region_editor *editor, struct region *tree, uint64_t start,
                             uint64_t end, const struct mapping *mapping)
{
    if (!mapping || start >= end)
        return tree;
    struct region *node = ARENA_NEW(editor->arena, struct region);
    *node = (struct region){.start = start,
                            .end = end,
                            .mapping = mapping,
                            .priority = hash_mix(0, editor->random++) & 0xffffff,
                            .serial = editor->nodes++ & SERIAL_MASK};
    return join(editor, tree, node);
}

/* The region that holds `address`, or an empty one there. */
static struct region region_at(const struct region *root, uint64_t address)
{
    const struct region *region = regions_from(root, address);
    if (region && region->start <= address)
        return *region;
    return (struct region){.start = address, .end = address};
}

struct region *regions_set(struct region_editor *editor, struct region *root, uint64_t start,
                           uint64_t end, const struct mapping *mapping)
{
    if (start >= end)
        return root;
    struct region first = region_at(root, start);
    struct region last = region_at(root, end - 1);
    struct halves outer = split(editor, root, first.start);
    struct region *above = split(editor, outer.above, end).above;

    root = append(editor, outer.below, first.start, start, first.mapping);
    root = append(editor, root, start, end, mapping);
    root = append(editor, root, end, last.end, last.mapping);
    return join(editor, root, above);
}

const struct region *regions_from(const struct region *root, uint64_t address)
{
    const struct region *next = NULL;
    while (root) {
        if (address >= root->end) {
            root = root->right;
        } else if (address >= root->start) {
            return root;
        } else {
            next = root;
            root = root->left;
        }
    }
    return next;
}

const struct region *regions_before(const struct region *root, uint64_t address)
{
    const struct region *last = NULL;
    while (root) {
        if (root->end <= address) {
            last = root;
            root = root->right;
        } else {
            root = root->left;
        }
    }
    return last;
}
