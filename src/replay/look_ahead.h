/*
 * A live pipe cannot be read twice, but perf writes a whole round of samples at once. So the rest
 * of the round tests a file before its first sample is named.
 */
#pragma once

#include "replay/session.h"

/* Shows the resolver the sample last read; once a file is in doubt, the later ones too. */
bool look_ahead(struct session *session, const struct record *sample, struct error *error);
