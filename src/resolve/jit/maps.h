/* Objects for the perf maps of processes. Thread-safe. */
#pragma once

#include "base/intern.h"
#include "resolve/resolver.h"

/* Zeroed memory with a resolver is ready for use. */
struct jit_maps {
    struct resolver *resolver;
    struct lock lock;
    struct table by_pid;
    struct interner joined_names;
};

void jit_maps_free(struct jit_maps *maps);
/* Takes in what was added to the maps that the process uses; returns whether that was anything. */
bool jit_maps_follow(struct jit_maps *maps, const struct process *process);

/* The process's own map, whether or not the file was found; NULL in a guest. */
struct object *jit_maps_object(struct jit_maps *maps, const struct process *process);
/* Sets the object, if the process's map or that of one it inherited the memory from has a name. */
bool jit_maps_place(struct jit_maps *maps, const struct process *process,
                    const struct mapping *mapping, uint64_t address, struct place *place);
