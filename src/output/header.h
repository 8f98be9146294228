/* What a recording says of itself, as perf's --header and --stats print it. */
#pragma once

#include "base/text.h"
#include "perfdata/recording.h"

/* The block of comment lines, with the rules of equals signs around it. */
void render_header(struct text *out, const struct recording *recording);
/* Reads the whole recording, and counts its records by type and its samples by event. */
bool render_stats(struct text *out, struct recording *recording, struct error *error);
/* The same for the pass that has just ended, without the samples that each event lost. */
void render_record_counts(struct text *out, const struct recording *recording);
/* The group that `leader` leads, as "name{first,second}". */
void render_group(struct text *out, const struct recording *recording, const struct event *leader);
