/*
 * Warnings, kept for the caller since library code never prints. Any thread may add one. Zeroed
 * memory is an empty list.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/lock.h"
#include "base/table.h"

struct notes {
    struct lock lock;
    struct arena arena;
    struct table seen;
    string_list lines;
};

/* One line, which is made printable; a repeat is dropped. `notes` may be NULL. */
PRINTF_LIKE(2) void notes_add(struct notes *notes, const char *format, ...);
/* Puts `lines` in an order that does not depend on which thread came first. */
void notes_sort(struct notes *notes);
void notes_free(struct notes *notes);

/* No warning is about less than 0.1% of the samples; `explain` still lists the problem. */
static inline bool is_worth_a_warning(uint64_t samples, uint64_t total)
{
    return samples && (double)samples * 1000 >= (double)total;
}
