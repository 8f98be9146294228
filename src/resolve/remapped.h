/* Recognises a file's text that a process moved into anonymous memory, in place. Thread-safe. */
#pragma once

#include "resolve/user_files.h"

/* Zeroed memory with `files` is ready for use. */
struct remapped {
    struct user_files *files;
    struct lock lock;
    struct arena arena;
    struct table verdicts; /* by a process and its mapping of a library */
};

void remapped_free(struct remapped *remapped);

/* The file mapping whose offsets hold at this address of anonymous code, or NULL. */
const struct mapping *remapped_text(struct remapped *remapped, const struct user_space *user,
                                    const struct mapping *anonymous, uint64_t address);
