/* Why a frame has no name, or what its name rests on. */
#pragma once

#include "resolve/resolver.h"

/* As the body of a pop-up. */
void add_why(struct text *text, const struct frame *frame);
