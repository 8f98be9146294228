/* The tables of c2c, in perf's layout and in a brief one for a terminal's width. */
#pragma once

#include "analysis/c2c/c2c.h"

/* The table of lines, and then each line's offsets. */
void c2c_add_tables(struct text *out, const struct c2c *c2c);

/* A line of headers, and then one for each cache line. */
void c2c_add_brief_lines(struct text *out, const struct c2c *c2c);
/* A line of headers, one for each of its rows, and then its sharing in words. */
void c2c_add_brief_rows(struct text *out, const struct c2c *c2c, const struct c2c_line *line);
