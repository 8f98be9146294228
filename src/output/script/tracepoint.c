#include "output/script/tracepoint.h"

#if HAVE_TRACEEVENT
#include "perfdata/event_names.h"

#include <ctype.h>
#include <event-parse.h>

/*
 * libtraceevent trusts the offsets in a format and in a sample. A sample is therefore copied into
 * zeroed space that any 16-bit offset plus any 16-bit length stays within.
 */
enum {
    FIELD_LIMIT = 1 << 16,
    PADDED_SIZE = 4 * FIELD_LIMIT,
    FORMAT_LIMIT = 1 << 20,
    NESTING_LIMIT = 100
};

struct tracepoint_printer {
    struct session *session;
    struct lookup *lookup;
    const struct view *view; /* of the sample being printed */
    struct tep_handle *parser;
    struct trace_seq line;
    uint8_t *padded;
    ARRAY(struct known_format {
        bool tried;
        struct tep_event *format;
    }) by_event;
};

static char *kernel_function_at(void *context, unsigned long long *address, char **module)
{
    struct tracepoint_printer *printer = context;
    const struct frame *frame =
        lookup_frame(printer->lookup, printer->view, MODE_KERNEL, *address, false);
    if (!frame->function)
        return NULL;
    *address -= frame->address - frame->function->start;
    *module = NULL;
    return (char *)frame->function->name;
}

struct tracepoint_printer *tracepoint_printer_create(struct session *session, struct lookup *lookup)
{
    struct tracepoint_printer *printer = NEW(struct tracepoint_printer);
    printer->session = session;
    printer->lookup = lookup;
    printer->padded = memory_new(PADDED_SIZE, 1);
    printer->parser = memory_check(tep_alloc());
    tep_set_function_resolver(printer->parser, kernel_function_at, printer);
    trace_seq_init(&printer->line);
    return printer;
}

void tracepoint_printer_destroy(struct tracepoint_printer *printer)
{
    if (!printer)
        return;
    trace_seq_destroy(&printer->line);
    tep_free(printer->parser);
    array_free(&printer->by_event);
    free(printer->padded);
    free(printer);
}

/* libtraceevent recurses without limit, and divides by whatever an expression yields. */
static bool is_safe_to_evaluate(const char *format)
{
    const char *at = strstr(format, "print fmt:");
    int depth = 0;
    for (bool quoted = false; at && *at; at++) {
        if (quoted) {
            quoted = *at != '"';
            at += *at == '\\' && at[1];
            continue;
        }
        quoted = *at == '"';
        depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
        bool divides = *at == '/' || *at == '%';
        const char *divisor = at + 1 + strspn(at + 1, " (");
        if (depth < 0 || depth > NESTING_LIMIT ||
            (divides &&
             !(isdigit((unsigned char)*divisor) && (uint32_t)strtoull(divisor, NULL, 0))))
            return false;
    }
    return !depth;
}

static bool fields_are_in_bounds(const struct tep_format_field *field)
{
    for (; field; field = field->next)
        if ((unsigned)field->offset > FIELD_LIMIT || (unsigned)field->size > FIELD_LIMIT ||
            field->arraylen > FIELD_LIMIT)
            return false;
    return true;
}

struct format_search {
    struct tep_handle *parser;
    uint64_t id;
    struct tep_event *found;
};

static void parse_if_wanted(void *context, const struct tracepoint_format *format)
{
    /* libtraceevent's tokenizer keeps its state in globals. */
    static struct lock tokenizer;
    struct format_search *search = context;
    if (format->id != search->id || search->found || format->text.size > FORMAT_LIMIT)
        return;
    AUTO_FREE char *text =
        memory_check(strndup((const char *)format->text.data, format->text.size));
    char *printing = strstr(text, "print fmt:");
    /* Without its print format, an event is shown field by field. */
    if (printing && !is_safe_to_evaluate(text))
        *printing = '\0';

    tep_set_file_bigendian(search->parser, format->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(search->parser, format->long_size == 4 ? 4 : 8);
    LOCKED(&tokenizer);
    struct tep_event *event = NULL;
    tep_parse_format(search->parser, &event, text, strlen(text), format->system);
    if (event && fields_are_in_bounds(event->format.common_fields) &&
        fields_are_in_bounds(event->format.fields))
        search->found = event;
}

static struct tep_event *format_of(struct tracepoint_printer *printer, const struct event *event)
{
    struct known_format *known = array_at(&printer->by_event, event->index);
    if (!known->tried) {
        struct format_search search = {printer->parser, event->attr.config, NULL};
        tracing_data_each_event(printer->session->info->tracing_data, parse_if_wanted, &search);
        *known = (struct known_format){true, search.found};
        if (!search.found)
            notes_add(&printer->session->notes,
                      "%s has no usable format for %s, so its fields are not shown",
                      printer->session->info->path, event->name);
    }
    return known->format;
}

void add_tracepoint_text(struct text *out, struct tracepoint_printer *printer,
                         const struct named_sample *sample)
{
    struct span raw = sample->fields.raw;
    struct tep_event *format =
        raw.size && raw.size <= FIELD_LIMIT ? format_of(printer, sample->fields.event) : NULL;
    if (!format)
        return;
    memcpy(printer->padded, raw.data, raw.size);
    struct tep_record record = {
        .data = printer->padded, .size = (int)raw.size, .cpu = sample->fields.cpu};
    printer->view = &sample->view;
    trace_seq_reset(&printer->line);
    /* tep_print_event() finds the format by the id in the sample. */
    if (tep_find_event_by_record(printer->parser, &record) == format)
        tep_print_event(printer->parser, &printer->line, &record, "%s", TEP_PRINT_INFO);
    memset(printer->padded, 0, raw.size);

    size_t size = printer->line.len;
    while (size && printer->line.buffer[size - 1] == '\n')
        size--;
    text_add_printable(out, printer->line.buffer, size);
}

#else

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

#endif
