/* The text of tracepoint samples, through libtraceevent. One for each thread. */
#pragma once

#include "replay/replay.h"

struct tracepoint_printer *tracepoint_printer_create(struct session *session,
                                                     struct lookup *lookup);
void tracepoint_printer_destroy(struct tracepoint_printer *printer);

/* Adds nothing, but leaves a note, where the text cannot be made. */
void add_tracepoint_text(struct text *out, struct tracepoint_printer *printer,
                         const struct named_sample *sample);
