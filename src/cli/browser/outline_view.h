/* Draws an outline under its column headers. */
#pragma once

#include "cli/browser/outline.h"
#include "cli/browser/widgets.h"

void draw_outline(const struct outline *outline, const struct columns *columns,
                  struct cursor *cursor);
