/* Objects for the code in jitdumps: one for each load, since addresses are reused. Thread-safe. */
#pragma once

#include "resolve/resolver.h"

struct jit_dumps {
    struct resolver *resolver;
    bool clock_is_monotonic; /* that of the samples */
    struct lock lock;
    struct arena arena;
    struct table by_backing;         /* the latest part of each */
    ARRAY(struct opened_dump *) all; /* frames point into those of earlier readings too */
};

/* On zeroed memory, by the thread that reads the recording. */
void jit_dumps_start(struct jit_dumps *dumps, struct resolver *resolver);
void jit_dumps_free(struct jit_dumps *dumps);
/* Takes in what was added to these dumps; returns whether that was anything. */
bool jit_dumps_follow(struct jit_dumps *dumps, const struct mapped_dump *mapped);

/*
 * Sets the object and doubt if one of the process's dumps has code there. Otherwise it may still
 * set `depends_on_time`, and `placeholder` to a nameless object that says what is wrong with the
 * dump.
 */
bool jit_dumps_place(struct jit_dumps *dumps, const struct view *view, uint64_t address,
                     struct place *place, struct object **placeholder);
/* For precompiled code, such as .NET's: takes `place` over if its file has no name there. */
void jit_dumps_place_in_file(struct jit_dumps *dumps, const struct view *view,
                             const struct mapping *mapping, uint64_t address, struct place *place);
