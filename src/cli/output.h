/* Where a command writes: standard output, or a file that is replaced only by a complete one. */
#pragma once

#include "base/array.h"

struct output {
    const char *path; /* NULL: standard output */
    bool is_private;
    bool is_terminal;
    /* The rest starts zeroed. */
    bool is_open;
    int descriptor;
    char *target;    /* `path` with its links resolved */
    char *draft;     /* a hidden name beside it; NULL when writing straight to a device or a FIFO */
    bool is_unnamed; /* the draft does not have that name yet */
};

/* Fails early, and clearly, if the file is one of the `inputs` or inside one. */
bool output_check(const struct output *output, const string_list *inputs, struct error *error);
bool output_write(struct output *output, const char *bytes, size_t size, struct error *error);
/* Puts the file in place. */
bool output_commit(struct output *output, struct error *error);
/* Removes the draft, unless it was committed. */
void output_close(struct output *output);

/* Removes the draft; safe in a signal handler. */
void output_abandon(void);
