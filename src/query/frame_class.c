#include "query/frame_class.h"

/* A frame that is a class by itself needs none of these. */
struct shared_class {
    const void *identity;
    const struct frame_source *source; /* NULL if nothing is inlined */
    uint64_t traits;
    const struct frame *frame; /* the lowest */
    uint64_t address;          /* of `frame`, which is then seldom visited */
};

/* What one worker has told the shared table. Most new frames add nothing, and need no lock. */
struct recent_class {
    struct shared_class told;
    const struct shared_class *shared;
};

enum { RECENT_COUNT = 1024 };

const struct frame *lowest_frame(const struct frame_class *class)
{
    if (class_is_one_frame(class))
        return (const void *)((const char *)class - 1);
    return ((const struct shared_class *)class)->frame;
}

struct classifier classifier_of(struct frame_classes *classes)
{
    return (struct classifier){classes, classes->detail != DETAIL_NAME && !classes->inlines};
}

void classifier_free(struct classifier *classifier)
{
    array_free(&classifier->known);
    free(classifier->recent);
    classifier->recent = NULL;
}

void frame_classes_free(struct frame_classes *classes)
{
    table_free(&classes->table);
    arena_free(&classes->arena);
}

static const void *identity_of(const struct frame *frame, enum frame_detail detail)
{
    if (detail != DETAIL_ADDRESS && frame->function)
        return frame->function;
    return detail == DETAIL_NAME ? (const void *)frame->object : frame;
}

static bool is_same_class(const void *value, const void *wanted)
{
    const struct shared_class *a = value, *b = wanted;
    if (a->identity != b->identity || a->traits != b->traits)
        return false;
    if (!a->source || !b->source || a->source->count != b->source->count)
        return a->source == b->source;
    for (size_t i = 0; i < a->source->count; i++)
        if (a->source->lines[i].frame->function != b->source->lines[i].frame->function)
            return false;
    return true;
}

static bool is_lower(const struct shared_class *a, const struct shared_class *b)
{
    if (a->address != b->address)
        return a->address < b->address;
    const struct frame *f = a->frame, *g = b->frame;
    return f->file_offset != g->file_offset ? f->file_offset < g->file_offset
                                            : f->is_return < g->is_return;
}

static const struct shared_class *share(struct frame_classes *classes, uint64_t hash,
                                        struct shared_class wanted)
{
    LOCKED(&classes->lock);
    struct shared_class *found = table_find(&classes->table, hash, is_same_class, &wanted);
    if (!found) {
        found = arena_copy(&classes->arena, &wanted, sizeof wanted);
        table_add(&classes->table, hash, found);
    } else if (is_lower(&wanted, found)) {
        found->frame = wanted.frame;
        found->address = wanted.address;
    }
    return found;
}

static const struct shared_class *recall(struct classifier *classifier, struct shared_class wanted)
{
    uint64_t hash = (uintptr_t)wanted.identity;
    for (size_t i = 0; wanted.source && i < wanted.source->count; i++)
        hash = hash_mix(hash, (uintptr_t)wanted.source->lines[i].frame->function);
    if (!classifier->recent)
        classifier->recent = memory_new(RECENT_COUNT, sizeof *classifier->recent);
    struct recent_class *recent = &classifier->recent[hash_mix(0, hash) % RECENT_COUNT];
    if (!is_same_class(&recent->told, &wanted) || is_lower(&wanted, &recent->told))
        *recent = (struct recent_class){wanted, share(classifier->classes, hash, wanted)};
    return recent->shared;
}

const struct frame_class *classify_new(struct classifier *classifier, const struct frame *frame)
{
    struct frame_classes *classes = classifier->classes;
    struct shared_class wanted = {
        .identity = identity_of(frame, classes->detail),
        .traits = (uint64_t)frame->missing << 32 | frame->doubt << 1 | frame->in_kernel,
        .frame = frame,
        .address = frame->address,
    };
    /* This also reads the DWARF on the workers, rather than in the merge. */
    const struct frame_source *source =
        classes->inlines ? frame_source(classes->inlines, frame) : NULL;
    if (source && source->count > 1)
        wanted.source = source;
    const void *class = class_of_its_own(frame);
    if (wanted.identity != frame)
        class = recall(classifier, wanted);
    return *array_at(&classifier->known, frame->id) = class;
}
