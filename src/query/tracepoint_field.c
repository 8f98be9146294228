#include "query/tracepoint_field.h"

#include "base/lines.h"
#include "perfdata/tracepoint_text.h"
#include "resolve/kernel_names.h"

/* By name, since a field serves several events, and several recordings. */
static const struct tracepoint_field *format_in(const struct event *event,
                                                const struct field *field)
{
    const struct tracepoint *tracepoint = event->tracepoint;
    const char *only = field->tracepoint.event;
    if (!tracepoint || (only && !same_string(only, tracepoint->name)))
        return NULL;
    return tracepoint_field(tracepoint, field->tracepoint.name);
}

bool event_has_field(const struct event *event, const struct field *field)
{
    return field->is_of_tracepoints ? format_in(event, field) != NULL
                                    : field_is_recorded(field, event);
}

/* The whole payload if `format` is NULL. */
static union value print(struct field_subject *subject, const struct tracepoint_field *format)
{
    const struct resolver_context *context = resolver_context(subject->lookup->resolver);
    if (!subject->tracepoints)
        subject->tracepoints = tracepoint_printer_create(context->info->path, context->notes);
    const struct sample *sample = &subject->sample->fields;
    struct kernel_names names = {subject->lookup, &subject->sample->view};
    struct text *out = subject_scratch(subject);
    if (format)
        tracepoint_add_field(out, subject->tracepoints, sample, format, kernel_namer_of(&names));
    else
        tracepoint_add_text(out, subject->tracepoints, sample, kernel_namer_of(&names));
    return text_value(text_string(out));
}

union value tracepoint_payload(const struct field *field, struct field_subject *subject)
{
    (void)field;
    bool is_tracepoint = subject->sample->fields.event->attr.type == EVENT_TRACEPOINT;
    return is_tracepoint ? print(subject, NULL) : text_value(NULL);
}

static union value as_printed(const struct field *field, struct field_subject *subject)
{
    const struct tracepoint_field *format = format_in(subject->sample->fields.event, field);
    return format ? print(subject, format) : text_value(NULL);
}

static union value as_recorded(const struct field *field, struct field_subject *subject)
{
    const struct sample *sample = &subject->sample->fields;
    const struct tracepoint_field *format = format_in(sample->event, field);
    if (!format)
        return number_value(0);
    if (field_is_number(field))
        return number_value(tracepoint_value(format, sample->raw).number);
    tracepoint_add_value(subject_scratch(subject), format, sample->raw);
    return text_value(text_string(&subject->scratch));
}

static enum value_type recorded_type(const struct tracepoint_field *format)
{
    /* A pointer to characters may lead to a constant string. */
    if (strstr(format->type, "char *"))
        return VALUE_TEXT;
    if (format->kind == TRACEPOINT_SIGNED)
        return VALUE_SIGNED;
    return format->kind == TRACEPOINT_UNSIGNED ? VALUE_UNSIGNED : VALUE_TEXT;
}

struct request {
    field_list *fields;
    size_t first; /* of those that it has added */
    struct arena *arena;
    enum tracepoint_form form;
    bool of_one_event;
};

static void add_field(struct request *request, const struct tracepoint_field *format)
{
    bool is_printed = request->form == AS_PRINTED;
    enum value_type type = request->form == AS_RECORDED ? recorded_type(format) : VALUE_TEXT;
    for (size_t i = request->first; !request->of_one_event && i < request->fields->count; i++) {
        struct field *namesake = (struct field *)request->fields->items[i];
        if (!same_string(namesake->name, format->name))
            continue;
        if (namesake->type != type)
            namesake->type =
                field_is_number(namesake) && type != VALUE_TEXT ? VALUE_SIGNED : VALUE_TEXT;
        return;
    }
    struct field *field = ARENA_NEW(request->arena, struct field);
    const char *name = arena_string(request->arena, format->name);
    *field = (struct field){name,
                            name,
                            name,
                            type,
                            OF_SAMPLE,
                            is_printed ? as_printed : as_recorded,
                            .is_right_aligned = true,
                            .is_of_tracepoints = true};
    field->tracepoint.name = name;
    if (request->of_one_event)
        field->tracepoint.event = arena_string(request->arena, format->tracepoint->name);
    array_push(request->fields, field);
}

static bool is_meant(const struct event *event, const char *wanted)
{
    uint64_t number;
    if (wanted[0] == '%' && parse_decimal(span_of_string(wanted + 1), &number))
        return event->index + 1 == number;
    return strstr(event->name, wanted) || strstr(event->tracepoint->name, wanted);
}

bool tracepoint_fields_add(field_list *fields, struct arena *arena,
                           const struct recording *recording, const char *name,
                           enum tracepoint_form form)
{
    const char *dot = strchr(name, '.');
    const char *event_name = dot ? arena_copy(arena, name, (size_t)(dot - name)) : "";
    name = dot ? dot + 1 : name;
    bool wants_all = same_string(name, "*");
    struct request request = {fields, fields->count, arena, form,
                              dot || (wants_all && form != AS_RECORDED)};
    for (size_t i = 0; recording && i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if (!event->tracepoint || !is_meant(event, event_name))
            continue;
        for (size_t k = 0; k < event->tracepoint->field_count; k++) {
            const struct tracepoint_field *format = &event->tracepoint->fields[k];
            if (wants_all ? !format->is_common : same_string(format->name, name))
                add_field(&request, format);
        }
    }
    return fields->count > request.first;
}
