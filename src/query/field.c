/* What fields of each type have in common. */
#include "query/field.h"

#include "perfdata/tracepoint_text.h"
#include "resolve/data_names.h"

const struct field *field_named(const char *name)
{
    const struct field *field;
    for (size_t i = 0; (field = field_at_index(i)) && !same_string(field->name, name);)
        i++;
    return field;
}

bool field_check(const struct field *field, const struct recording *recording, const char *flag,
                 struct error *error)
{
    size_t count = recording ? recording_event_count(recording) : 0;
    for (size_t i = 0; i < count; i++)
        if (field_is_recorded(field, recording_event(recording, i)))
            return true;
    if (count && field->sample_type == SAMPLE_WAIT)
        return failure(error, "%s: only waits have a %s; add --event off-cpu, runqueue or wall",
                       flag, field->name);
    return !count || failure(error, "%s: the samples of %s have no %s; record with %s", flag,
                             recording_info(recording)->path,
                             field->name ? field->name : field->sort_names, field->record_flag);
}

const char *field_text(const struct field *field, union value value)
{
    if (field->type == VALUE_REASON)
        return value.number ? reason_word((enum reason)value.number) : NULL;
    if (field->type == VALUE_SYMBOL)
        return value.symbol->function->name ? value.symbol->function->name : "[unknown]";
    return value.text;
}

void field_format(struct text *out, const struct field *field, union value value,
                  const struct field_options *options)
{
    if (field->format)
        field->format(out, value, options);
    else if (field->type == VALUE_UNSIGNED)
        text_add_unsigned(out, value.number, 0);
    else if (field->type == VALUE_SIGNED)
        text_add_signed(out, (int64_t)value.number, 0);
    else if (field_text(field, value))
        text_add(out, field_text(field, value));
}

static int compare_texts(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : ORDER(!a, !b);
}

static int compare_symbols(const struct site_symbol *a, const struct site_symbol *b)
{
    int order = compare_texts(a->function->name, b->function->name);
    if (!order)
        order = site_function_compare(a->function, b->function);
    if (!order)
        order = ORDER(a->start, b->start);
    return order ? order : ORDER(a->guest_pid, b->guest_pid);
}

int field_compare(const struct field *field, union value a, union value b)
{
    if (a.number == b.number)
        return 0;
    switch (field->type) {
    case VALUE_SIGNED:
        return ORDER((int64_t)a.number, (int64_t)b.number);
    case VALUE_SYMBOL:
        return compare_symbols(a.symbol, b.symbol);
    case VALUE_TEXT:
        /* Numbers among such texts then come in their order. */
        if (field->is_right_aligned && a.text && b.text && strlen(a.text) != strlen(b.text))
            return ORDER(strlen(a.text), strlen(b.text));
        return compare_texts(a.text, b.text);
    default:
        return ORDER(a.number, b.number);
    }
}

void subject_free(struct field_subject *subject)
{
    text_free(&subject->scratch);
    array_free(&subject->parents);
    waker_namer_free(&subject->wakers);
    tracepoint_printer_destroy(subject->tracepoints);
    subject->tracepoints = NULL;
    data_namer_destroy(subject->data_namer);
    subject->data_namer = NULL;
}
