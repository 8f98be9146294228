#include "perfdata/tracepoint_text.h"

#include "perfdata/print_format.h"

#if HAVE_TRACEEVENT
#include <byteswap.h>
#include <endian.h>
#include <event-parse.h>
#endif

/*
 * libtraceevent trusts the offsets in a format and in a sample. A sample is therefore copied into
 * zeroed space that any 16-bit offset plus any 16-bit length stays within.
 *
 * Nor does it extend signs. So it is told that signed fields have 64 bits, and lie from WIDE_START.
 */
enum { FIELD_LIMIT = 1 << 16, WIDE_START = FIELD_LIMIT, PADDED_SIZE = 6 * FIELD_LIMIT };

struct tracepoint_printer {
    const char *path;
    struct notes *notes;
#if HAVE_TRACEEVENT
    struct kernel_namer namer; /* of the sample being printed */
    struct tep_handle *parser;
    struct trace_seq sequence;
    uint8_t *padded;
    struct table formats; /* by id; the printer itself stands for one that is unusable */
#endif
};

#if HAVE_TRACEEVENT

static char *kernel_function_at(void *context, unsigned long long *address, char **module)
{
    const struct tracepoint_printer *printer = context;
    uint64_t start = *address;
    const char *name = printer->namer.function_at
                           ? printer->namer.function_at(printer->namer.context, &start)
                           : NULL;
    *address = start;
    *module = NULL;
    return (char *)name;
}

static void register_constants(struct tep_handle *parser, const struct tracing_data *data)
{
    const char *string;
    for (size_t at = 0; (string = table_next(&data->constants, &at));) {
        uint64_t address = table_key_before(&data->constants, at);
        /* It removes the quotes and the \n, and would look for them before a shorter string. */
        AUTO_FREE char *quoted = memory_format("\"%s\\n\"", string);
        tep_register_print_string(parser, quoted, address);
        /* For %s, it reads the address in the byte order of this machine. */
        if (data->big_endian != (BYTE_ORDER == BIG_ENDIAN))
            tep_register_print_string(parser, quoted,
                                      bswap_64(address) >> (64 - 8 * data->long_size));
    }
}

static void start_library(struct tracepoint_printer *printer, const struct tracing_data *data)
{
    printer->padded = memory_new(PADDED_SIZE, 1);
    printer->parser = memory_check(tep_alloc());
    trace_seq_init(&printer->sequence);
    tep_set_function_resolver(printer->parser, kernel_function_at, printer);
    tep_set_file_bigendian(printer->parser, data->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(printer->parser, data->long_size);
    register_constants(printer->parser, data);
}

static void stop_library(struct tracepoint_printer *printer)
{
    if (printer->parser) {
        trace_seq_destroy(&printer->sequence);
        tep_free(printer->parser);
    }
    table_free(&printer->formats);
    free(printer->padded);
}

static bool fields_are_in_bounds(const struct tep_format_field *field)
{
    for (; field; field = field->next)
        if ((unsigned)field->offset > FIELD_LIMIT || (unsigned)field->size > FIELD_LIMIT ||
            field->arraylen > FIELD_LIMIT)
            return false;
    return true;
}

/* 0 for a field that stays where it is. */
static size_t wide_offset(const struct tracepoint *tracepoint, size_t index)
{
    const struct tracepoint_field *field = &tracepoint->fields[index];
    bool is_narrow = field->kind == TRACEPOINT_SIGNED && field->size < 8 && !field->is_common;
    return is_narrow && index < FIELD_LIMIT / 8 ? WIDE_START + 8 * index : 0;
}

static void widen_fields(struct tep_event *event, const struct tracepoint *tracepoint)
{
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        size_t offset = wide_offset(tracepoint, i);
        struct tep_format_field *field =
            offset ? tep_find_field(event, tracepoint->fields[i].name) : NULL;
        if (field) {
            field->offset = (int)offset;
            field->size = 8;
        }
    }
}

/* Returns the size of the copy. */
static size_t widen_values(uint8_t *copy, const struct tracepoint *tracepoint, struct span raw)
{
    size_t size = raw.size;
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        size_t offset = wide_offset(tracepoint, i);
        if (!offset)
            continue;
        uint64_t value = tracepoint_value(&tracepoint->fields[i], raw).number;
        value = tracepoint->data->big_endian ? htobe64(value) : htole64(value);
        memcpy(copy + offset, &value, sizeof value);
        size = offset + sizeof value;
    }
    return size;
}

static struct tep_event *parse_format(struct tracepoint_printer *printer,
                                      const struct tracepoint *tracepoint)
{
    /* libtraceevent's tokenizer keeps its state in globals. */
    static struct lock tokenizer;
    AUTO_TEXT struct text text = {0};
    if (!print_format_prepare(&text, tracepoint))
        return NULL;
    if (!printer->parser)
        start_library(printer, tracepoint->data);
    LOCKED(&tokenizer);
    struct tep_event *event = NULL;
    tep_parse_format(printer->parser, &event, text_string(&text), text.size, tracepoint->system);
    bool is_usable = event && !((unsigned)event->flags & TEP_EVENT_FL_FAILED) &&
                     fields_are_in_bounds(event->format.common_fields) &&
                     fields_are_in_bounds(event->format.fields);
    if (is_usable)
        widen_fields(event, tracepoint);
    return is_usable ? event : NULL;
}

static struct tep_event *format_of(struct tracepoint_printer *printer,
                                   const struct tracepoint *tracepoint)
{
    void *format = table_get(&printer->formats, tracepoint->id);
    if (!format) {
        format = parse_format(printer, tracepoint);
        format = format ? format : printer;
        table_add(&printer->formats, tracepoint->id, format);
    }
    return format == printer ? NULL : format;
}

/* So that no string in the copy can pass for another field's "NAME=". */
static void blank_strings(uint8_t *copy, const struct tracepoint *tracepoint, struct span raw)
{
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        if (tracepoint->fields[i].kind != TRACEPOINT_STRING)
            continue;
        struct span string = tracepoint_value(&tracepoint->fields[i], raw).bytes;
        if (string.size)
            memset(copy + (string.data - raw.data), '_', string.size);
    }
}

/* Narrows `text` to what follows "NAME=", up to a space. */
static bool find_labelled(struct span *text, const char *name)
{
    size_t size = strlen(name);
    for (size_t start = 0, end; start < text->size; start = end + 1) {
        for (end = start; end < text->size && text->data[end] != ' ';)
            end++;
        const uint8_t *word = text->data + start;
        if (end - start > size + 1 && !memcmp(word, name, size) && word[size] == '=') {
            *text = (struct span){word + size + 1, end - start - size - 1};
            text->size -= text->data[text->size - 1] == ',';
            return true;
        }
    }
    return false;
}

static struct span printed(const struct trace_seq *sequence)
{
    struct span text = {(const uint8_t *)sequence->buffer, sequence->len};
    while (text.size && text.data[text.size - 1] == '\n')
        text.size--;
    return text;
}

/* The whole payload, or one field of it. False if the print format cannot be used. */
static bool add_formatted(struct text *out, struct tracepoint_printer *printer,
                          const struct sample *sample, const struct tracepoint_field *field,
                          struct kernel_namer namer)
{
    struct span raw = sample->raw;
    const struct tracepoint *tracepoint = sample->event->tracepoint;
    struct tep_event *format = raw.size <= FIELD_LIMIT ? format_of(printer, tracepoint) : NULL;
    if (!format)
        return false;
    memcpy(printer->padded, raw.data, raw.size);
    if (field)
        blank_strings(printer->padded, tracepoint, raw);
    size_t size = widen_values(printer->padded, tracepoint, raw);
    struct tep_record record = {.data = printer->padded, .size = (int)size, .cpu = sample->cpu};
    printer->namer = namer;
    trace_seq_reset(&printer->sequence);
    /* tep_print_event() finds the format by the id in the sample. */
    bool done = tep_find_event_by_record(printer->parser, &record) == format;
    if (done)
        tep_print_event(printer->parser, &printer->sequence, &record, "%s", TEP_PRINT_INFO);
    struct span text = printed(&printer->sequence);
    if (done && field && !find_labelled(&text, field->name)) {
        struct tep_format_field *theirs = tep_find_any_field(format, field->name);
        trace_seq_reset(&printer->sequence);
        if (theirs)
            tep_print_field_content(&printer->sequence, record.data, record.size, theirs);
        text = printed(&printer->sequence);
        done = theirs;
    }
    memset(printer->padded, 0, raw.size);
    memset(printer->padded + WIDE_START, 0, size > WIDE_START ? size - WIDE_START : 0);
    text_add_printable(out, text.data, text.size);
    return done;
}

#else

static void stop_library(struct tracepoint_printer *printer)
{
    (void)printer;
}

static bool add_formatted(struct text *out, struct tracepoint_printer *printer,
                          const struct sample *sample, const struct tracepoint_field *field,
                          struct kernel_namer namer)
{
    (void)out;
    (void)sample;
    (void)field;
    (void)namer;
    notes_add(printer->notes, "tracepoints are shown field by field; for their own text, install "
                              "libtraceevent-dev, and build again");
    return false;
}

#endif

struct tracepoint_printer *tracepoint_printer_create(const char *path, struct notes *notes)
{
    struct tracepoint_printer *printer = NEW(struct tracepoint_printer);
    printer->path = path;
    printer->notes = notes;
    return printer;
}

void tracepoint_printer_destroy(struct tracepoint_printer *printer)
{
    if (!printer)
        return;
    stop_library(printer);
    free(printer);
}

void tracepoint_add_text(struct text *out, struct tracepoint_printer *printer,
                         const struct sample *sample, struct kernel_namer namer)
{
    const struct tracepoint *tracepoint = sample->event->tracepoint;
    if (!sample->raw.size)
        return;
    if (!tracepoint) {
        notes_add(printer->notes, "%s has no usable format for %s, so its fields are not shown",
                  printer->path, sample->event->name);
        return;
    }
    if (add_formatted(out, printer, sample, NULL, namer))
        return;
    text_add(out, "[FAILED TO PARSE]");
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        if (!field->is_common) {
            text_format(out, " %s=", field->name);
            tracepoint_add_value(out, field, sample->raw);
        }
    }
}

void tracepoint_add_field(struct text *out, struct tracepoint_printer *printer,
                          const struct sample *sample, const struct tracepoint_field *field,
                          struct kernel_namer namer)
{
    enum tracepoint_kind kind = tracepoint_value(field, sample->raw).kind;
    bool is_number = kind == TRACEPOINT_UNSIGNED || kind == TRACEPOINT_SIGNED;
    if (!is_number || !add_formatted(out, printer, sample, field, namer))
        tracepoint_add_value(out, field, sample->raw);
}
