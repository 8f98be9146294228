/* The time of a line: of day, as recorded, or relative to an earlier line. */
#include "base/lines.h"
#include "output/script/printer.h"

#include <time.h>

static void add_fraction(struct text *out, uint64_t time, bool nanoseconds)
{
    uint64_t fraction = time % NANOSECONDS_PER_SECOND;
    text_add_char(out, '.');
    text_add_zero_padded(out, nanoseconds ? fraction : fraction / 1000, nanoseconds ? 9 : 6);
}

/* In this machine's time zone, as a recording has none. */
static void add_time_of_day(struct text *out, const struct script *script, uint64_t time)
{
    const struct recording_info *info = script->session->info;
    uint64_t wall_time = info->wall_time + (time - info->clock_time);
    time_t seconds = (time_t)(wall_time / NANOSECONDS_PER_SECOND);
    struct tm local = {0};
    localtime_r(&seconds, &local);
    char date[64];
    text_add_bytes(out, date, strftime(date, sizeof date, "%F %T", &local));
    add_fraction(out, wall_time, script->options->nanoseconds);
    text_add_char(out, ' ');
}

/* A record without a time is at 0, and is no origin. One out of order may be before it. */
static void add_relative_seconds(struct text *out, struct printer *printer, uint64_t *time)
{
    uint64_t origin = printer->time_origin && *time ? printer->time_origin : *time;
    if (*time && (!printer->time_origin || printer->script->options->time_from_previous))
        printer->time_origin = *time;
    bool is_before = *time < origin;
    *time = is_before ? origin - *time : *time - origin;
    if (is_before)
        text_add(out, "   -");
    text_add_unsigned(out, *time / NANOSECONDS_PER_SECOND, is_before ? 1 : 5);
}

void add_times(struct text *out, struct printer *printer, uint64_t fields, uint64_t time)
{
    const struct script_options *options = printer->script->options;
    if (fields & FIELD_TOD)
        add_time_of_day(out, printer->script, time);
    if (!(fields & FIELD_TIME))
        return;
    if (options->time_from_start || options->time_from_previous)
        add_relative_seconds(out, printer, &time);
    else
        text_add_unsigned(out, time / NANOSECONDS_PER_SECOND, 5);
    add_fraction(out, time, options->nanoseconds);
    text_add(out, ": ");
}
