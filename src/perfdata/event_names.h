/* Names for events, where the recording does not spell them out. */
#pragma once

#include "base/arena.h"
#include "perfdata/event.h"

/* As perf would name it, such as "cycles:u". */
const char *event_name_from_attr(struct arena *arena, const struct event *event);
