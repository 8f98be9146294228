/* The fields that a recording's tracepoint formats add to the built-in ones. */
#pragma once

#include "query/field.h"

/* How a tracepoint's field is read. */
enum tracepoint_form {
    AS_PRINTED,  /* text, as the tracepoint prints it: "S" for prev_state */
    AS_RECORDED, /* a number or a string, as its format declares it */
    AS_RAW_TEXT, /* the text of that */
};

/*
 * Adds the field that `name` means: FIELD, or EVENT.FIELD where EVENT is part of an event's name or
 * %N for the Nth event. FIELD may be * for all. False if the recording has no such field.
 */
bool tracepoint_fields_add(field_list *fields, struct arena *arena,
                           const struct recording *recording, const char *name,
                           enum tracepoint_form form);
/* Whether a sample of this event has a value for the field, be it built in or a tracepoint's. */
bool event_has_field(const struct event *event, const struct field *field);

/* The `extract` of the field `trace`. */
union value tracepoint_payload(const struct field *field, struct field_subject *subject);
