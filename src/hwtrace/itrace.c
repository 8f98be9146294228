#include "hwtrace/itrace.h"

#include "base/lines.h"
#include "base/text.h"
#include "perfdata/sample.h"

#include <ctype.h>

enum { DEFAULT_PERIOD = 100000, DEFAULT_CHAIN_LENGTH = 127, DEFAULT_HISTORY_LENGTH = 64 };
enum { FLOW_EDGES = FLOW_TRACE_BEGIN | FLOW_TRACE_END };

/* The kinds of sample that decoders make themselves. All are on by default. */
static const char own_samples[] = "xwpoIfmtaM";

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

static bool take_period(const char **text, struct itrace *itrace)
{
    static const struct {
        const char *name;
        uint64_t scale;
        enum period_unit unit;
    } units[] = {{"ms", 1000000, PERIOD_NANOSECONDS},
                 {"us", 1000, PERIOD_NANOSECONDS},
                 {"ns", 1, PERIOD_NANOSECONDS},
                 {"i", 1, PERIOD_INSTRUCTIONS},
                 {"t", 1, PERIOD_TICKS}};

    *text += strspn(*text, " ,");
    if (!itrace->period) {
        itrace->period = DEFAULT_PERIOD;
        itrace->unit = PERIOD_NANOSECONDS;
    }
    if (!isdigit((unsigned char)**text))
        return true;
    itrace->period_given = true;
    if (!take_number(text, &itrace->period))
        return false;
    if (!itrace->period)
        itrace->unit = PERIOD_INSTRUCTIONS;
    bool is_every = !itrace->period;
    itrace->period += is_every;
    *text += strspn(*text, " ,");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (!take_word(text, units[i].name))
            continue;
        if (is_every)
            return true;
        itrace->unit = units[i].unit;
        return !__builtin_mul_overflow(itrace->period, units[i].scale, &itrace->period);
    }
    return true;
}

/* After `e` and `d`, letters with a sign switch details on and off. */
static bool take_details(const char **text, struct itrace *itrace, struct error *error)
{
    char letter = (*text)[-1];
    for (; **text == '+' || **text == '-'; *text += 2) {
        bool on = **text == '+';
        char detail = (*text)[1];
        if (!detail || !strchr(letter == 'e' ? "ol" : "aeo", detail))
            return usage_failure(error, "--itrace: after %c, + and - take %s", letter,
                                 letter == 'e' ? "o or l" : "a, e or o");
        if (letter == 'e')
            *(detail == 'o' ? &itrace->hides_overflows : &itrace->hides_losses) = !on;
        else if (detail == 'o')
            itrace->logs_to_output = on;
    }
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
    if (letter == ' ' || letter == ',')
        return true;
    itrace->letters |= itrace_bit(letter);
    switch (letter) {
    case 'b':
    case 'c':
    case 'r':
        itrace->branches = true;
        if (letter != 'b')
            itrace->branch_filter |= FLOW_EDGES | (letter == 'c' ? FLOW_CALL : FLOW_RETURN);
        return true;
    case 'i':
    case 'y':
        return take_period(text, itrace) ||
               usage_failure(error, "--itrace: the period after %c is too large", letter);
    case 'g':
        return take_length(text, DEFAULT_CHAIN_LENGTH, &itrace->chain_length, error);
    case 'G':
        return take_length(text, DEFAULT_CHAIN_LENGTH, &itrace->added_chain_length, error);
    case 'l':
        return take_length(text, DEFAULT_HISTORY_LENGTH, &itrace->history_length, error);
    case 'L':
        return take_length(text, DEFAULT_HISTORY_LENGTH, &itrace->added_history_length, error);
    case 'e':
    case 'd':
        return take_details(text, itrace, error);
    case 'q':
        itrace->quickness++;
        return true;
    case 's':
        return (isdigit((unsigned char)**text) && take_number(text, &itrace->skipped)) ||
               usage_failure(error, "--itrace: s takes the number of samples to skip");
    default:
        return strchr("ZTA", letter) || strchr(own_samples, letter) ||
               usage_failure(error,
                             "--itrace: unknown letter %c; use perf's, as in --itrace=i100ig",
                             isgraph((unsigned char)letter) ? letter : '?');
    }
}

static bool take_options(const char *text, struct itrace *itrace, struct error *error)
{
    while (text && *text)
        if (!take_option(&text, itrace, error))
            return false;
    return true;
}

static bool has_any(const struct itrace *itrace, const char *letters)
{
    for (; *letters; letters++)
        if (itrace_has(itrace, *letters))
            return true;
    return false;
}

bool itrace_parse(const char *text, const char *defaults, struct itrace *itrace,
                  struct error *error)
{
    *itrace = (struct itrace){0};
    if (!take_options(text, itrace, error))
        return false;
    /* Letters that only modify samples must not leave the user with none. */
    if (has_any(itrace, "bcriy") || has_any(itrace, own_samples))
        return true;
    if (has_any(itrace, "glq"))
        return take_options("i", itrace, error);
    itrace->is_default = !has_any(itrace, "eGL");
    return !itrace->is_default ||
           (take_options(defaults, itrace, error) && take_options(own_samples, itrace, error));
}
