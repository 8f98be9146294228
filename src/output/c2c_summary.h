/* The counts at the top of c2c's report. Their labels are perf's, since scripts match them. */
#pragma once

#include "analysis/c2c/c2c.h"

void c2c_add_title(struct text *out, const char *title);
void c2c_add_summary(struct text *out, const struct c2c *c2c);
