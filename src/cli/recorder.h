/* The real `perf record`, writing to our standard input. There is at most one. */
#pragma once

#include "base/array.h"
#include "base/workers.h"

struct recorder {
    int messages; /* a file with what it wrote to standard error */
    int control;
    struct thread pinger;
};

/* Before any thread starts. perf ends when this program does, however that comes about. */
bool recorder_start(struct recorder *recorder, const string_list *flags, struct error *error);
/* Ends it. If its stream `has_ended` because it failed, that is the error. */
bool recorder_stop(struct recorder *recorder, bool has_ended, struct error *error);
