/* Whether a line's data is truly or falsely shared, from who was seen to read and write it. */
#pragma once

#include "analysis/c2c/c2c.h"

/* Says so in each datum. */
void judge_sharing(struct c2c_line *line);

/* "false", "true", "both" or "unclear". */
const char *sharing_word(const struct c2c_line *line);
/* Sentences that say so, then who reads and writes each datum. Each line starts with `indent`. */
void sharing_describe(struct text *out, const struct c2c_line *line, const char *indent);
