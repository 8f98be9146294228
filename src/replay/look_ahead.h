/*
 * A live pipe cannot be read twice, but perf writes a whole round of samples at once. So the rest
 * of the round tests a file before its first sample is named.
 */
#pragma once

#include "replay/session.h"

/* Shows the resolver the sample last read; once a file is in doubt, the later ones too. */
bool look_ahead(struct session *session, const struct record *sample, struct error *error);
/* How many of the next records are samples that it has shown, within a count and a size. */
size_t count_looked_at(const struct session *session, size_t limit, size_t size);
