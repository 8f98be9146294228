/* A profile with stacks, in the formats that other tools read. */
#pragma once

#include "output/sink.h"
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

/* Unnamed code goes by its object, in brackets. */
static inline void export_add_name(struct text *text, const struct profile_function *function)
{
    if (function->name || function->object[0] == '[')
        text_add(text, function->name ? function->name : function->object);
    else
        text_format(text, "[%s]", function->object);
}

bool export_folded(struct sink *sink, const struct profile *profile,
                   const struct export_options *options, struct error *error);
bool export_pprof(struct sink *sink, const struct profile *profile,
                  const struct export_options *options, struct error *error);
