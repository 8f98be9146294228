#include "profile/frame_class.h"

struct keyed_class {
    struct frame_class class;
    const void *identity;
    const struct frame_source *source; /* NULL if nothing is inlined */
};

void classifier_free(struct classifier *classifier)
{
    array_free(&classifier->known);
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
    const struct keyed_class *a = value, *b = wanted;
    const struct frame *f = a->class.frame, *g = b->class.frame;
    if (a->identity != b->identity || f->in_kernel != g->in_kernel || f->missing != g->missing ||
        f->doubt != g->doubt)
        return false;
    if (!a->source || !b->source || a->source->count != b->source->count)
        return a->source == b->source;
    for (size_t i = 0; i < a->source->count; i++)
        if (a->source->lines[i].frame->function != b->source->lines[i].frame->function)
            return false;
    return true;
}

static bool is_lower(const struct frame *a, const struct frame *b)
{
    if (a->address != b->address)
        return a->address < b->address;
    return a->file_offset != b->file_offset ? a->file_offset < b->file_offset
                                            : a->is_return < b->is_return;
}

const struct frame_class *classify_new(struct classifier *classifier, const struct frame *frame)
{
    struct frame_classes *classes = classifier->classes;
    struct keyed_class wanted = {{frame}, identity_of(frame, classes->detail)};
    uint64_t hash = (uintptr_t)wanted.identity;
    /* This also reads the DWARF on the workers, rather than in the merge. */
    const struct frame_source *source =
        classes->inlines ? frame_source(classes->inlines, frame) : NULL;
    if (source && source->count > 1) {
        wanted.source = source;
        for (size_t i = 0; i < source->count; i++)
            hash = hash_mix(hash, (uintptr_t)source->lines[i].frame->function);
    }

    LOCKED(&classes->lock);
    struct keyed_class *found = table_find(&classes->table, hash, is_same_class, &wanted);
    if (!found) {
        found = arena_copy(&classes->arena, &wanted, sizeof wanted);
        table_add(&classes->table, hash, found);
    } else if (is_lower(frame, found->class.frame)) {
        found->class.frame = frame;
    }
    return *array_at(&classifier->known, frame->id) = &found->class;
}
