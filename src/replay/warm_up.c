#include "replay/warm_up.h"

#include "unwind/stack.h"

static const struct backing *file_of(const struct preload *preload)
{
    if (preload->mode != MODE_USER)
        return NULL;
    const struct mapping *mapping = regions_find(preload->view.user->regions, preload->address);
    return mapping ? mapping->backing : NULL;
}

static void add_preload(struct warm_up *warm_up, struct preload preload)
{
    enum { PRELOAD_LIMIT = 32 };
    const struct backing *file = file_of(&preload);
    array_each (known, &warm_up->preloads) {
        if (known->mode == preload.mode && file_of(known) == file) {
            known->samples++;
            return;
        }
    }
    if (warm_up->preloads.count < PRELOAD_LIMIT)
        array_push(&warm_up->preloads, preload);
}

static int compare_preloads(const void *a, const void *b)
{
    return ORDER(((const struct preload *)b)->samples, ((const struct preload *)a)->samples);
}

void warm_up_plan(struct warm_up *warm_up, const struct batch *first,
                  const struct replay_options *options)
{
    bool reads_lines = options->stacks && (!options->no_inline || options->inlines_later);
    warm_up->era = era_hold(first->era);
    struct sample sample = {0};
    array_each (record, &first->records)
        if (record->type == RECORD_SAMPLE && sample_parse_over(record, &sample))
            add_preload(warm_up, (struct preload){
                                     first->views.items[record - first->records.items], sample.mode,
                                     sample.ip, reads_lines && event_has_stacks(sample.event), 1});
    /* Busy files tend to be the large ones, which should not start last. */
    array_sort(&warm_up->preloads, compare_preloads);
    warm_up->unfinished = warm_up->preloads.count;
}

void warm_up_run(struct warm_up *warm_up, struct namer *namer)
{
    for (size_t next; (next = warm_up->next++) < warm_up->preloads.count;) {
        const struct preload *preload = &warm_up->preloads.items[next];
        const struct frame *frame =
            lookup_frame(namer->lookup, &preload->view, preload->mode, preload->address, false);
        if (preload->wants_lines && !namer->filter->by_name)
            frame_source(namer->resolver, frame);
        warm_up->unfinished--;
    }
}

void warm_up_free(struct warm_up *warm_up)
{
    array_free(&warm_up->preloads);
    era_release(warm_up->era);
}
