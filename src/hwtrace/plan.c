#include "hwtrace/plan.h"

void plan_observe(struct plan *plan, struct record *record)
{
    timeline_observe(&plan->timeline, record);
    if (plan->decoder->split)
        fragments_observe(&plan->fragments, record);
    plan->decoder->observe(plan->hardware, record);
}

static void split_fragment(struct plan *plan, const struct fragment *fragment)
{
    size_t first = plan->pieces.count;
    if (!fragment->bytes.size) {
        array_push(&plan->pieces, (struct piece){fragment, .cpu = fragment->cpu});
    } else if (!plan->decoder->split(plan->hardware, fragment, &plan->pieces)) {
        const struct resolver_context *context = resolver_context(plan->resolver);
        notes_add(context->notes,
                  "%s: part of the trace comes from a source that the recording does not "
                  "describe, and is left out",
                  context->info->path);
    }
    /* Without dates, timestamps serve only to interleave the sources of one fragment. */
    bool useful = plan->timestamps == TIMESTAMPS_DATE || plan->pieces.count - first > 1;
    for (size_t i = first; i < plan->pieces.count; i++)
        plan->pieces.items[i].timestamps = useful ? plan->timestamps : TIMESTAMPS_IGNORED;
}

static struct window window_after(const struct plan *plan, const struct piece *previous,
                                  const struct fragment *fragment)
{
    struct window window = {plan->timeline.start, fragment->time ? fragment->time : UINT64_MAX};
    if (previous) {
        bool same_time = previous->fragment->time == fragment->time;
        uint64_t end = same_time ? previous->window.earliest : previous->fragment->time;
        window.earliest = MAX(window.earliest, end);
    }
    window.earliest = MIN(window.earliest, window.latest);
    return window;
}

static void form_lanes(struct plan *plan)
{
    struct table last_pieces = {0};
    for (size_t i = 0; i < plan->pieces.count; i++) {
        struct piece *piece = &plan->pieces.items[i];
        const struct fragment *fragment = piece->fragment;
        uint64_t owner = (uint64_t)fragment->per_thread << 32 |
                         (uint32_t)(fragment->per_thread ? fragment->tid : piece->cpu);
        struct piece *previous = table_get(&last_pieces, owner);
        if (plan->decoder->split)
            piece->window = window_after(plan, previous, fragment);
        if (previous)
            previous->successor = i;
        else
            array_push(&plan->first_pieces, i);
        table_put(&last_pieces, owner, piece);
    }
    table_free(&last_pieces);
}

void plan_finish(struct plan *plan)
{
    timeline_finish(&plan->timeline);
    if (plan->decoder->cut)
        plan->decoder->cut(plan->hardware, plan->resolver, &plan->timeline, &plan->pieces);
    array_each (piece, &plan->pieces)
        piece->timestamps = plan->timestamps;
    fragments_finish(&plan->fragments, plan->hardware->snapshot);
    array_each (fragment, &plan->fragments.list)
        split_fragment(plan, fragment);
    form_lanes(plan);
}

void plan_free(struct plan *plan)
{
    plan->decoder->destroy(plan->hardware);
    timeline_free(&plan->timeline);
    fragments_free(&plan->fragments);
    array_free(&plan->pieces);
    array_free(&plan->first_pieces);
}
