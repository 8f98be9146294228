#include "query/activity.h"

#include "query/wait.h"

static double *ring_of(struct activity *activity, size_t event)
{
    double **ring = array_at(&activity->events, event);
    if (!*ring)
        *ring = memory_new(ACTIVITY_SLICES, sizeof **ring);
    return *ring;
}

/* `sum` spans the times of `more`, in slices that are at least as long. */
static void add_slices(struct activity *sum, const struct activity *more)
{
    uint64_t first = more->first_time >> more->shift;
    uint64_t count = (more->last_time >> more->shift) - first + 1;
    for (size_t event = 0; event < more->events.count; event++) {
        double *ring = more->events.items[event] ? ring_of(sum, event) : NULL;
        for (uint64_t i = 0; ring && i < count; i++)
            ring[((first + i) >> (sum->shift - more->shift)) % ACTIVITY_SLICES] +=
                activity_period(more, event, first + i);
    }
}

static void cover(struct activity *activity, uint64_t from, uint64_t to)
{
    struct activity wider = {activity->first_time ? MIN(activity->first_time, from) : from,
                             MAX(activity->last_time, to), activity->shift};
    while ((wider.last_time >> wider.shift) - (wider.first_time >> wider.shift) >= ACTIVITY_SLICES)
        wider.shift++;
    if (wider.shift == activity->shift) {
        activity->first_time = wider.first_time;
        activity->last_time = wider.last_time;
        return;
    }
    add_slices(&wider, activity);
    activity_free(activity);
    *activity = wider;
}

void activity_add(struct activity *activity, const struct named_sample *sample)
{
    const struct sample *fields = &sample->fields;
    uint64_t from = sample->wait ? sample->wait->start : fields->time;
    uint64_t to = sample->wait ? sample->wait->end : fields->time;
    /* perf makes up the times of the totals that it writes at the end of --off-cpu. */
    if (!sample->selected || !from || to < from || fields->event->is_off_cpu)
        return;
    cover(activity, from, to);
    double *ring = ring_of(activity, fields->event->index);
    uint64_t first = from >> activity->shift;
    uint64_t count = (to >> activity->shift) - first + 1;
    for (uint64_t i = 0; i < count; i++)
        ring[(first + i) % ACTIVITY_SLICES] += (double)fields->period / (double)count;
}

void activity_merge(struct activity *activity, const struct activity *more)
{
    if (!more->first_time)
        return;
    cover(activity, more->first_time, more->last_time);
    add_slices(activity, more);
}

void activity_free(struct activity *activity)
{
    array_each (ring, &activity->events)
        free(*ring);
    array_free(&activity->events);
}
