/* An annotated function as the JSON object that docs/annotate.md describes. */
#pragma once

#include "analysis/annotate/annotate.h"

void render_annotation_json(struct text *out, const struct annotation *annotation,
                            const char *event);
