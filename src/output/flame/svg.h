/* A flame graph as a static picture. */
#pragma once

#include "output/flame/flame.h"

void render_flame_svg(struct text *out, const struct flame *flame,
                      const struct profile_event *event, uint32_t width);
