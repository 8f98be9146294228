#include "hwtrace/itrace.h"

#include "base/lines.h"

#include <ctype.h>

enum { DEFAULT_PERIOD = 100000, DEFAULT_CHAIN_LENGTH = 127, DEFAULT_HISTORY_LENGTH = 64 };
enum { FLOW_EDGES = FLOW_TRACE_BEGIN | FLOW_TRACE_END };

static const char *const letters = "use b, c, r, iN, gN, lN, e, Z and T, as in --itrace=i100g";

static bool take_word(const char **text, const char *word)
{
    if (!starts_with(*text, word))
        return false;
    *text += strlen(word);
    return true;
}

/* Leaves `number` alone if none is there. False if it is too large. */
static bool take_number(const char **text, uint64_t *number)
{
    *text += strspn(*text, " ,");
    struct span digits = {(const uint8_t *)*text, strspn(*text, "0123456789")};
    *text += digits.size;
    return !digits.size || parse_decimal(digits, number);
}

/* As in perf, a period in units of time counts one instruction for each nanosecond. */
static bool take_period(const char **text, uint64_t *period)
{
    static const struct {
        const char *name;
        uint64_t scale;
    } units[] = {{"ms", 1000000}, {"us", 1000}, {"ns", 1}, {"i", 1}, {"t", 1}};

    *period = DEFAULT_PERIOD;
    if (!take_number(text, period))
        return false;
    *period = MAX(*period, 1);
    *text += strspn(*text, " ,");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (take_word(text, units[i].name))
            return !__builtin_mul_overflow(*period, units[i].scale, period);
    return true;
}

static bool take_length(const char **text, uint64_t number, uint32_t *length, struct error *error)
{
    char letter = (*text)[-1];
    if (!take_number(text, &number) || !number || number > ITRACE_DEPTH_LIMIT)
        return usage_failure(error, "--itrace: %c takes a number from 1 to %d", letter,
                             ITRACE_DEPTH_LIMIT);
    *length = (uint32_t)number;
    return true;
}

static bool take_option(const char **text, struct itrace *itrace, struct error *error)
{
    char letter = *(*text)++;
    switch (letter) {
    case 'b':
    case 'c':
    case 'r':
        itrace->branches = true;
        if (letter != 'b')
            itrace->branch_filter |= FLOW_EDGES | (letter == 'c' ? FLOW_CALL : FLOW_RETURN);
        return true;
    case 'i':
        return take_period(text, &itrace->period) ||
               usage_failure(error, "--itrace: the period after i is too large");
    case 'g':
        return take_length(text, DEFAULT_CHAIN_LENGTH, &itrace->chain_length, error);
    case 'l':
        return take_length(text, DEFAULT_HISTORY_LENGTH, &itrace->history_length, error);
    case 'e':
        return itrace->errors = true;
    case 'Z':
        return itrace->timeless = true;
    case 'T':
        return itrace->trust_timestamps = true;
    default:
        /* Separators, and kinds of sample that only other trace hardware yields. */
        if (strchr(" ,xwpoIfmtaM", letter))
            return true;
        if (strchr("GLAdqsy+-", letter))
            return usage_failure(error, "--itrace: perf's %c is not supported; %s", letter,
                                 letters);
        return usage_failure(error, "--itrace: unknown letter %c; %s",
                             isgraph((unsigned char)letter) ? letter : '?', letters);
    }
}

static void choose_defaults(const struct trace_options *options, struct itrace *itrace)
{
    itrace->branches = itrace->errors = true;
    if (!options->for_script)
        itrace->period = DEFAULT_PERIOD;
    else if (!options->hides_targets)
        itrace->branch_filter = FLOW_EDGES | FLOW_CALL;
}

bool itrace_parse(const struct trace_options *options, struct itrace *itrace, struct error *error)
{
    *itrace = (struct itrace){0};
    for (const char *text = options->itrace; text && *text;)
        if (!take_option(&text, itrace, error))
            return false;

    /* Letters that only modify samples must not leave the user with none. */
    if (itrace->branches || itrace->period)
        return true;
    if (itrace->chain_length || itrace->history_length)
        itrace->period = DEFAULT_PERIOD;
    else if (!itrace->errors)
        choose_defaults(options, itrace);
    return true;
}

bool trace_check_options(const char *itrace, struct error *error)
{
    return itrace_parse(&(struct trace_options){.itrace = itrace}, &(struct itrace){0}, error);
}
