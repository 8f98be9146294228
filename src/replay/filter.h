/* Which samples to keep. An empty list keeps all. */
#pragma once

#include "base/array.h"
#include "base/error.h"

struct filter_options {
    string_list comms;
    string_list pids;
    string_list tids;
    string_list cpus; /* numbers and ranges */
    string_list dsos;
    string_list symbols;
    string_list events;
    const char *time;
};
