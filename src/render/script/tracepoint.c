#include "render/script/tracepoint.h"


struct tracepoint_printer {
    struct session *session;
};

struct tracepoint_printer *tracepoint_printer_create(struct session *session, struct lookup *lookup)
{
    (void)lookup;
    struct tracepoint_printer *printer = NEW(struct tracepoint_printer);
    printer->session = session;
    return printer;
}

void tracepoint_printer_destroy(struct tracepoint_printer *printer)
{
    free(printer);
}

void add_tracepoint_text(struct text *out, struct tracepoint_printer *printer,
                         const struct named_sample *sample)
{
    (void)out;
    (void)sample;
    notes_add(
        &printer->session->notes,
        "the fields of tracepoints are not shown; install libtraceevent-dev, and build again");
}

