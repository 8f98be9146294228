/*
 * perf reads the build-id table by path when recording ends, so an entry describes only the last
 * file at that path. This tells which mappings it does not describe. Thread-safe.
 */
#pragma once

#include "perfdata/recording.h"
#include "space/mapping.h"

struct path_history *path_history_create(const struct recording_info *info);
void path_history_destroy(struct path_history *history);

/* Whether the table gives the path several build-ids, as for files in different containers. */
bool path_history_is_ambiguous(struct path_history *history, const char *path);
/* Whether another file took the path later. The first call reads through the recording. */
bool path_history_was_replaced(struct path_history *history, const struct backing *backing);
/*
 * Whether, at some time between these two, the process that first mapped the file had ended and the
 * recording went on. This too reads through the recording once.
 */
bool path_history_was_idle(struct path_history *history, const struct backing *backing,
                           uint64_t earliest, uint64_t latest);
