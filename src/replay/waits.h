/* Follows each thread on and off the CPU, and makes the samples of off-cpu, runqueue and wall. */
#pragma once

#include "replay/derived.h"
#include "replay/session.h"

/*
 * For one pass; NULL if it wants no such samples. Those that the filter names are wanted, and with
 * `with_waits`, at least off-cpu.
 */
struct waits *waits_create(struct session *session, struct filter *filter, bool with_waits);
void waits_destroy(struct waits *waits);

/* For each record of the file in time order, once the space has seen it. Samples need `view`. */
void waits_observe(struct waits *waits, const struct record *record, const struct view *view);
/* At the end of the recording. It fails if that turned out not to say when waits end. */
bool waits_finish(struct waits *waits, struct error *error);
bool waits_are_finished(const struct waits *waits);
/* The next sample that the filter admits, as derived_next() gives it. */
bool waits_next(struct waits *waits, struct record *record, struct view *view);
