/* Draws an outline under its column headers. */
#pragma once

#include "tui/outline.h"
#include "tui/widgets.h"

void draw_outline(const struct outline *outline, const struct columns *columns,
                  struct cursor *cursor);
