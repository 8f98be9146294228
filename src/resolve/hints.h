/* Which hints hold for a process at a time: the user's, and those that its loader logged. */
#pragma once

#include "resolve/hinted_files.h"

/* How many generations of children inherit hints and JIT code. */
enum { ANCESTOR_LIMIT = 64 };

/* Fails on a hint that is malformed, or whose file is missing or of another architecture. */
struct hints *hints_create(struct resolver *resolver, struct error *error);
void hints_destroy(struct hints *hints);
/* While no other thread uses the hints. */
bool hints_add(struct hints *hints, const char *text, struct error *error);
/* Likewise; the rest of these are as in anonymous.h. */
bool hints_add_found(struct hints *hints, const char *text, struct error *error);
string_list hints_take_candidates(struct hints *hints);
const string_list *hints_found(const struct hints *hints);
/* As anonymous_code_finish(). */
void hints_finish(struct hints *hints, bool callers_named);

/*
 * The rest is thread-safe. Even without a hint that holds, this may set `depends_on_time`. A log is
 * sought only for an address `in_code`: broken call chains lead to other memory in most processes.
 */
bool hints_place(struct hints *hints, const struct view *view, uint64_t address, bool in_code,
                 struct place *place);
/* As anonymous_code_next_edge(). */
uint64_t hints_next_edge(struct hints *hints, const struct view *view, uint64_t address);
/* The hints of all flags and lists, as --map-adjustment would take them. */
const string_list *hints_given(const struct hints *hints);
