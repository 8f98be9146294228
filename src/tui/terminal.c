#include "tui/terminal.h"

#include "base/lock.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum { FIRST_SHOWN_MS = 500, REDRAWN_MS = 100 };

static struct {
    struct lock lock;
    uint64_t due_ms; /* 0 before the first report */
    bool is_shown;
} progress;

void say(const char *format, ...)
{
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    progress_clear();
    AUTO_TEXT struct text shown = {0};
    text_add_printable(&shown, line, strlen(line));
    fprintf(stderr, "perfatlas: %s\n", text_string(&shown));
}

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_show(const char *what, uint64_t done, uint64_t total)
{
    uint64_t now = now_ms();
    LOCKED(&progress.lock);
    if (!progress.due_ms)
        progress.due_ms = isatty(STDERR_FILENO) ? now + FIRST_SHOWN_MS : UINT64_MAX;
    if (now < progress.due_ms)
        return;
    progress.due_ms = now + REDRAWN_MS;
    progress.is_shown = true;

    AUTO_TEXT struct text line = {0};
    text_add_printable(&line, what, strnlen(what, 50));
    text_format(&line, ": %.0f MB", (double)done / 1e6);
    if (total)
        text_format(&line, ", %.0f%%", 100.0 * (double)MIN(done, total) / (double)total);
    fprintf(stderr, ERASE_LINE "%s", text_string(&line));
}

void progress_clear(void)
{
    LOCKED(&progress.lock);
    if (progress.is_shown)
        fputs(ERASE_LINE, stderr);
    progress.is_shown = false;
}
