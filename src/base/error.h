/* Failures, as a message for the user and a kind that decides the exit status. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum error_kind {
    ERROR_NONE,
    ERROR_FAILURE,
    ERROR_USAGE,
    ERROR_CLOSED_PIPE, /* nobody reads the output any more: stop quietly */
};

struct error {
    enum error_kind kind;
    char message[1024];
};

/* A message names the file, the place and the remedy. `error` may be NULL. */
PRINTF_LIKE(3) void error_set(struct error *error, enum error_kind kind, const char *format, ...);

static inline bool error_result(void)
{
    return false;
}

/* Both yield false, for `return failure(error, ...)`. */
#define failure(error, ...) (error_set(error, ERROR_FAILURE, __VA_ARGS__), error_result())
#define usage_failure(error, ...) (error_set(error, ERROR_USAGE, __VA_ARGS__), error_result())
