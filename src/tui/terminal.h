/* What goes to standard error: messages, and on a terminal a line of progress. Thread-safe. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* One line after "perfatlas: ", made printable. */
PRINTF_LIKE(1) void say(const char *format, ...);

/* Appears once work has gone on for a while. `total` is in bytes, and may be 0. */
void progress_show(const char *what, uint64_t done, uint64_t total);
void progress_clear(void);
