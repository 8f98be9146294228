/* A profile with stacks, in the formats that other tools read. */
#pragma once

#include "output/text_writer.h"
#include "query/profile.h"

struct export_options {
    bool by_samples;                   /* rather than by period */
    const struct profile_event *event; /* folded: the one to write, or NULL for all */
    bool mark_kinds;                   /* folded: add _[k], _[j] and _[i] */
};

static inline uint64_t export_weight(const struct export_options *options, struct weight weight)
{
    return options->by_samples ? weight.samples : weight.period;
}

bool export_folded(struct text_writer *writer, const struct profile *profile,
                   const struct export_options *options, struct error *error);
bool export_pprof(struct text_writer *writer, const struct profile *profile,
                  const struct export_options *options, struct error *error);
