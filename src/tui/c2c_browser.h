/* The terminal browser of `c2c report`. */
#pragma once

#include "analysis/c2c/c2c.h"

/* Returns when the user leaves. browser_can_run() has agreed, and there are lines. */
bool browse_c2c(const struct c2c *c2c, struct error *error);
