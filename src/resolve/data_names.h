/*
 * Names for data addresses. A variable is named only from the file that the evidence gives the code
 * beside it, at the place where that code was loaded.
 */
#pragma once

#include "resolve/resolver.h"

/* Strings are printable. It is valid until the namer's next call. */
struct data_name {
    bool in_kernel;
    const char *region; /* a file's name, "[heap]", "[stack]", "anon" and so on; NULL if unknown */
    const char *variable; /* NULL if there is none */
    enum reason problem;  /* why a file's data has no variable, or why that is unverified */
    /* With `members`. */
    const char *path; /* the variable with its member, such as "counters[3].hits" */
    struct member member;
};

/* For one thread. */
struct data_namer *data_namer_create(struct resolver *resolver);
/* `namer` may be NULL. */
void data_namer_destroy(struct data_namer *namer);

/* `mode` is that of the code that made the access. `members` reads DWARF. */
const struct data_name *data_name_of(struct data_namer *namer, const struct view *view,
                                     enum cpu_mode mode, uint64_t address, bool members);
/* After a pass: the first of a session's notes that says that names of data are unverified; or
 * NULL. */
const char *data_names_doubt(struct notes *notes);
