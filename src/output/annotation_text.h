/* An annotated function in the layout of `perf annotate --stdio`. */
#pragma once

#include "analysis/annotate/annotate.h"

struct annotation_style {
    bool show_samples; /* in place of percentages */
    bool show_period;  /* the same */
    bool show_bytes;
    bool show_lines; /* a summary by source line first, and its line beside a warm instruction */
    bool full_paths;
    bool colour;
};

void render_annotation_text(struct text *out, const struct annotation *annotation,
                            const char *event, const struct annotation_style *style);
