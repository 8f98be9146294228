#include "base/lines.h"

static bool begins(struct span bytes, const char *prefix)
{
    return bytes.size >= strlen(prefix) && !memcmp(bytes.data, prefix, strlen(prefix));
}

struct lines lines_of(struct span file)
{
    struct lines lines = {.rest = reader_of(file, false)};
    if (begins(file, "\xef\xbb\xbf"))
        read_skip(&lines.rest, 3);
    lines.bare_returns = file.size && !memchr(file.data, '\n', file.size);
    return lines;
}

const char *lines_problem(struct span file)
{
    if (begins(file, "\xff\xfe") || begins(file, "\xfe\xff"))
        return "it is UTF-16 text; convert it with: iconv -f UTF-16 -t UTF-8";
    if (file.size && memchr(file.data, 0, file.size < 64 ? file.size : 64))
        return "it is not a text file";
    return NULL;
}

struct span take_field(struct span *line)
{
    struct span field = {line->data, 0};
    while (field.size < line->size && !is_blank(field.data[field.size]))
        field.size++;
    if (line->size)
        *line = span_trimmed((struct span){field.data + field.size, line->size - field.size});
    return field;
}

bool parse_hex(struct span field, uint64_t *value)
{
    size_t first = begins(field, "0x") || begins(field, "0X") ? 2 : 0;
    uint64_t sum = 0;
    for (size_t i = first; i < field.size; i++) {
        unsigned digit = field.data[i] - (unsigned)'0';
        unsigned letter = (field.data[i] | 0x20U) - 'a';
        if ((digit > 9 && letter > 5) || sum >> 60)
            return false;
        sum = sum << 4 | (digit > 9 ? letter + 10 : digit);
    }
    *value = sum;
    return field.size > first;
}

bool parse_decimal(struct span field, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < field.size; i++) {
        unsigned digit = field.data[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *value = sum;
    return field.size > 0;
}

bool parse_time(struct span field, uint64_t *nanoseconds)
{
    const uint8_t *point = field.size ? memchr(field.data, '.', field.size) : NULL;
    struct span whole = {field.data, point ? (size_t)(point - field.data) : field.size};
    uint64_t seconds;
    uint64_t fraction = 0;
    if (point) {
        struct span decimals = {point + 1, field.size - whole.size - 1};
        if (decimals.size > 9 || !parse_decimal(decimals, &fraction))
            return false;
        for (size_t i = decimals.size; i < 9; i++)
            fraction *= 10;
    }
    return parse_decimal(whole, &seconds) &&
           !__builtin_mul_overflow(seconds, NANOSECONDS_PER_SECOND, nanoseconds) &&
           !__builtin_add_overflow(*nanoseconds, fraction, nanoseconds);
}
