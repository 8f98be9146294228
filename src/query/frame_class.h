/*
 * Frames that a profile does not tell apart. A program has far fewer stacks of functions than of
 * addresses, so counting by class keeps the tables small enough for the processor's cache.
 */
#pragma once

#include "query/profile.h"

/* Only its address means anything, and that is the same for every worker. */
struct frame_class;

/* After the replay: the frame that stands for a class, whichever thread came first. */
const struct frame *lowest_frame(const struct frame_class *class);

/* Shared by the workers. Start with the first two members set. */
struct frame_classes {
    enum frame_detail detail;
    struct resolver *inlines; /* frames differ by the calls inlined at them; or NULL */
    struct lock lock;
    struct table table;
    struct arena arena;
};

/* One worker's way to them. */
struct classifier {
    struct frame_classes *classes;
    bool unnamed_stand_alone;
    ARRAY(const struct frame_class *) known; /* by the frame's id */
    struct recent_class *recent;             /* a cache, or NULL */
};

struct classifier classifier_of(struct frame_classes *classes);
const struct frame_class *classify_new(struct classifier *classifier, const struct frame *frame);

/* One byte into the frame, where no shared class can be. */
static inline const struct frame_class *class_of_its_own(const struct frame *frame)
{
    return (const void *)((const char *)frame + 1);
}

static inline bool class_is_one_frame(const struct frame_class *class)
{
    return (uintptr_t) class & 1;
}

/* For a classify() that will come soon. */
static inline void classifier_prefetch(const struct classifier *classifier,
                                       const struct frame *frame)
{
    if (frame->function && frame->id < classifier->known.count)
        prefetch(&classifier->known.items[frame->id]);
}

static inline const struct frame_class *classify(struct classifier *classifier,
                                                 const struct frame *frame)
{
    if (!frame->function && classifier->unnamed_stand_alone)
        return class_of_its_own(frame);
    if (frame->id < classifier->known.count && classifier->known.items[frame->id])
        return classifier->known.items[frame->id];
    return classify_new(classifier, frame);
}

void classifier_free(struct classifier *classifier);
void frame_classes_free(struct frame_classes *classes);
