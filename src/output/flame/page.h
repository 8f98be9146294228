/* A flame graph as one interactive page, which needs no other file. */
#pragma once

#include "analysis/annotate/annotate.h"
#include "output/flame/flame.h"

struct flame_page_options {
    struct annotate_options annotate;
    uint32_t annotated_functions; /* the hottest of each event */
};

/* The profile must have been counted with `slices`. */
void render_flame_page(struct text *out, const struct flame *flame,
                       const struct flame_page_options *options);
