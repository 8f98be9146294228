/* The text of tracepoint samples, by their print format. One printer for each thread. */
#pragma once

#include "base/notes.h"
#include "perfdata/sample.h"
#include "perfdata/tracepoint.h"

/* For %pS. Gives the function at `*address` and moves that to its start, or gives NULL. */
struct kernel_namer {
    const char *(*function_at)(void *context, uint64_t *address);
    void *context;
};

/* `path` is the recording's, for the notes. A printer serves one recording. */
struct tracepoint_printer *tracepoint_printer_create(const char *path, struct notes *notes);
void tracepoint_printer_destroy(struct tracepoint_printer *printer);

/* The whole payload, as in `script` and `--sort trace`. Without a format: a note, and no text. */
void tracepoint_add_text(struct text *out, struct tracepoint_printer *printer,
                         const struct sample *sample, struct kernel_namer namer);
/* One field of the sample's tracepoint as that text shows it, such as "S" for prev_state. */
void tracepoint_add_field(struct text *out, struct tracepoint_printer *printer,
                          const struct sample *sample, const struct tracepoint_field *field,
                          struct kernel_namer namer);
