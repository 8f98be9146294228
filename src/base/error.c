#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
{
    if (!error)
        return;
    /* Formatted apart, so that a message may quote the one it replaces. */
    struct error fresh = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}
