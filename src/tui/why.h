/* Why a frame has no name, or what its name rests on. */
#pragma once

#include "resolve/resolver.h"
#include "tui/widgets.h"

void show_why(struct backdrop backdrop, const struct frame *frame);
