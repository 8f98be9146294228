/*
 * What the recording as a whole says of its mappings. perf reads the build-id table by path when
 * recording ends, so an entry describes only the last file at that path. Thread-safe.
 */
#pragma once

#include "locate/locate.h"
#include "perfdata/recording.h"
#include "space/mapping.h"

struct path_history *path_history_create(struct locator *locator,
                                         const struct recording_info *info);
void path_history_destroy(struct path_history *history);

/* Whether the table gives the path several build-ids, as for files in different containers. */
bool path_history_is_ambiguous(struct path_history *history, const char *path);

/*
 * `time`, or the earlier one at which the file was mapped by a process that still ran then, or that
 * ended the recording. Nothing writes to a program while it runs.
 * Each call reads through the recording, but for its samples.
 */
uint64_t path_history_mapped_since(struct path_history *history, const struct backing *backing,
                                   uint64_t time);

/* The first call of the next three does so too, and that of the last two makes a quicker pass. */
/* Whether another file took the path later. */
bool path_history_was_replaced(struct path_history *history, const struct backing *backing);
/* The times of the first and the last record that has one, or 0. */
uint64_t path_history_first_time(struct path_history *history);
uint64_t path_history_last_time(struct path_history *history);
/* As locator_identity_of_unloadable(), for a recording that can be read again. */
enum identity path_history_identity_of_unloadable(struct path_history *history);
