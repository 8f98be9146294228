/* The exports that keep time. */
#pragma once

#include "output/text_writer.h"
#include "replay/replay.h"

bool export_firefox(struct text_writer *writer, struct session *session,
                    const struct replay_options *options, struct tally *tally, struct error *error);
bool export_trace_json(struct text_writer *writer, struct session *session,
                       const struct replay_options *options, struct tally *tally,
                       struct error *error);
