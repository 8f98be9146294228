/* The browser's view of one function, between its callers and its callees. */
#pragma once

#include "tui/scope.h"

/* Returns when the user leaves it. */
void show_neighbours(struct scope *scope, const struct site *site);
