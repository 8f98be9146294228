/* Recognises a file's text that a process moved into anonymous memory, in place. Thread-safe. */
#pragma once

#include "resolve/libraries.h"

/* The file mapping whose offsets hold at this address of anonymous code, or NULL. */
const struct mapping *remapped_text(struct libraries *libraries, const struct user_space *user,
                                    const struct mapping *anonymous, uint64_t address);
