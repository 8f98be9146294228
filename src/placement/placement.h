/* Turns map hints without an address into whole ones, by finding where the samples fit. */
#pragma once

#include "placement/unnamed.h"

/* Of files and folders; fails on one that cannot be used. `symfs` may be NULL. */
struct placer *placer_create(struct resolver *resolver, struct unwind_tables *tables,
                             const string_list *paths, const char *symfs, struct error *error);
void placer_destroy(struct placer *placer);
/* The view must last as long as the placer. */
void placer_add_sample(struct placer *placer, const struct record *record, const struct view *view);
/* Gives the resolver the hints that are found, and warns of code that stays without a name. */
bool placer_finish(struct placer *placer, struct error *error);
