/* The browser's view of one function's instructions. */
#pragma once

#include "tui/scope.h"

/* Returns when the user leaves it. For a site without code, it says why. */
void show_code(struct scope *scope, struct backdrop backdrop, const struct site *site);
