/* The calls of a hardware trace, as slices of a timeline and as a table of durations. */
#pragma once

#include "analysis/calls/calls.h"
#include "output/text_writer.h"

bool export_call_slices(struct text_writer *writer, struct session *session,
                        const struct replay_options *options, struct tally *tally,
                        struct error *error);

enum call_order { BY_TOTAL, BY_CALLS, BY_MEAN, BY_LONGEST };

/* `separator` may be NULL. */
bool report_calls(struct text_writer *writer, struct session *session,
                  const struct replay_options *options, enum call_order order,
                  const char *separator, struct tally *tally, struct error *error);
