/* Draws an outline under its column headers. */
#pragma once

#include "tui/outline.h"
#include "tui/widgets.h"

void draw_outline(const struct outline *outline, const column_list *columns, struct cursor *cursor);
