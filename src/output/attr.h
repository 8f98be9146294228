/* An event's attr, field by field, as perf lists it. */
#pragma once

#include "base/text.h"
#include "perfdata/event.h"

/* Adds "NAME", `equals`, "VALUE" for each field that is set, with commas between them. */
void render_attr(struct text *out, const struct event *event, const char *equals);
