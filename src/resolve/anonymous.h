/* Objects for code that no file mapping backs: JITs, private loaders and remapped text. */
#pragma once

#include "resolve/libraries.h"

/* Fails on a hint that is malformed, or whose file is missing or of another architecture. */
struct anonymous_code *anonymous_code_create(struct resolver *resolver, struct libraries *libraries,
                                             struct error *error);
void anonymous_code_destroy(struct anonymous_code *code);
/* Copies the text. Only while no other thread resolves; places found before may be outdated. */
bool anonymous_code_add_hint(struct anonymous_code *code, const char *hint, struct error *error);
/* The files and folders given without an address since the last call. The caller frees the list. */
string_list anonymous_code_take_candidates(struct anonymous_code *code);
/* Adds, and lists, the hints that the samples have given for those. */
bool anonymous_code_add_found_hint(struct anonymous_code *code, const char *hint,
                                   struct error *error);
const string_list *anonymous_code_found_hints(const struct anonymous_code *code);
/* Warns of hints that no address hit, and says so if callers were not among the addresses. */
void anonymous_code_finish(struct anonymous_code *code, bool callers_named);
/*
 * For the thread that reads a live pipe, `position` bytes into it: reads what the JIT of the view's
 * process has written since. Returns whether that was anything.
 */
bool anonymous_code_follow(struct anonymous_code *code, const struct view *view, uint64_t position);

/* Sets all of `place` but its mode and mapping, for BACKING_ANONYMOUS. */
void anonymous_code_place(struct anonymous_code *code, const struct view *view,
                          const struct mapping *mapping, uint64_t address, struct place *place);
/* Changes the `place` of a mapped file that has no name there, if a jitdump has one. */
void anonymous_code_place_in_file(struct anonymous_code *code, const struct view *view,
                                  const struct mapping *mapping, uint64_t address,
                                  struct place *place);
/*
 * For an address without a mapping, which mremap() leaves: changes `place` if a hint covers it, and
 * sets `depends_on_time` if one ever does.
 */
void anonymous_code_place_unmapped(struct anonymous_code *code, const struct view *view,
                                   uint64_t address, struct place *place);

/*
 * The lowest address above `address` at which a hint for this view starts or ends, or the text
 * under the anonymous memory there does; or UINT64_MAX.
 */
uint64_t anonymous_code_next_edge(struct anonymous_code *code, const struct view *view,
                                  uint64_t address);
/* The hints of all flags and lists, as --map-adjustment would take them. */
const string_list *anonymous_code_hints(const struct anonymous_code *code);
