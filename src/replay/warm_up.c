#include "replay/warm_up.h"

#include "unwind/stack.h"

static const struct backing *file_of(const struct errand *errand)
{
    if (errand->mode != MODE_USER)
        return NULL;
    const struct mapping *mapping = regions_find(errand->view.user->regions, errand->address);
    return mapping ? mapping->backing : NULL;
}

static void add_errand(struct warm_up *warm_up, struct errand errand)
{
    enum { ERRAND_LIMIT = 32 };
    const struct backing *file = file_of(&errand);
    array_each (known, &warm_up->errands) {
        if (known->mode == errand.mode && file_of(known) == file) {
            known->samples++;
            return;
        }
    }
    if (warm_up->errands.count < ERRAND_LIMIT)
        array_push(&warm_up->errands, errand);
}

static int compare_errands(const void *a, const void *b)
{
    return ORDER(((const struct errand *)b)->samples, ((const struct errand *)a)->samples);
}

void warm_up_plan(struct warm_up *warm_up, const struct batch *first,
                  const struct replay_options *options)
{
    bool reads_lines = options->stacks && (!options->no_inline || options->inlines_later);
    warm_up->era = era_hold(first->era);
    struct sample sample = {0};
    array_each (item, &first->items)
        if (item->record.type == RECORD_SAMPLE && sample_parse_over(&item->record, &sample))
            add_errand(warm_up, (struct errand){item->view, sample.mode, sample.ip,
                                                reads_lines && event_has_stacks(sample.event), 1});
    /* Busy files tend to be the large ones, which should not start last. */
    array_sort(&warm_up->errands, compare_errands);
}

void warm_up_run(struct warm_up *warm_up, struct namer *namer)
{
    for (size_t next; (next = warm_up->next++) < warm_up->errands.count;) {
        const struct errand *errand = &warm_up->errands.items[next];
        const struct frame *frame =
            lookup_frame(namer->lookup, &errand->view, errand->mode, errand->address, false);
        if (errand->wants_lines && !namer->filter->by_name)
            frame_source(namer->resolver, frame);
    }
}

void warm_up_free(struct warm_up *warm_up)
{
    array_free(&warm_up->errands);
    era_release(warm_up->era);
}
