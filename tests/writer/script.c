#include "writer/script.h"

#include "base/file.h"
#include "base/lines.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void script_fail(const struct statement *statement, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "mkrec: line %zu: ", statement->line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _exit(1);
}

/* Cuts the next word out of `*line` in place, dropping its quotes. */
static char *take_word(char **line)
{
    char *from = *line + strspn(*line, " \t");
    if (!*from || *from == '#')
        return NULL;
    char *word = from;
    char *to = from;
    for (bool quoted = false; *from && (quoted || !isblank((unsigned char)*from)); from++) {
        if (*from == '"')
            quoted = !quoted;
        else
            *to++ = *from;
    }
    *line = *from ? from + 1 : from;
    *to = '\0';
    return word;
}

statement_list script_parse(struct span text, struct arena *arena)
{
    statement_list statements = {0};
    ARRAY(struct setting) settings = {0};
    struct lines lines = lines_of(text);
    for (struct span line; lines_next(&lines, &line);) {
        char *rest = arena_copy(arena, line.data, line.size);
        struct statement statement = {lines.number, take_word(&rest), .arena = arena};
        if (!statement.verb)
            continue;
        settings.count = 0;
        for (char *value; (value = take_word(&rest));) {
            const char *key = strsep(&value, "=");
            array_push(&settings, (struct setting){key, value ? value : "1"});
        }
        statement.count = settings.count;
        if (settings.count)
            statement.settings =
                arena_copy(arena, settings.items, settings.count * sizeof *settings.items);
        array_push(&statements, statement);
    }
    array_free(&settings);
    return statements;
}

void script_check_keys(const struct statement *statement)
{
    for (size_t i = 0; i < statement->count; i++)
        if (!statement->settings[i].used)
            script_fail(statement, "%s has no key '%s'", statement->verb,
                        statement->settings[i].key);
}

static const char *find_value(const struct statement *statement, const char *key)
{
    const char *value = NULL;
    for (; statement; statement = statement->defaults) {
        for (size_t i = statement->count; i-- > 0;) {
            if (same_string(statement->settings[i].key, key)) {
                statement->settings[i].used = true;
                value = value ? value : statement->settings[i].value;
            }
        }
    }
    return value;
}

bool has_key(const struct statement *statement, const char *key)
{
    return find_value(statement, key);
}

static uint8_t hex_byte(const struct statement *statement, const char *digits)
{
    uint64_t value;
    if (!digits[0] || !digits[1] || !parse_hex((struct span){(const uint8_t *)digits, 2}, &value))
        script_fail(statement, "expected two hexadecimal digits at '%s'", digits);
    return (uint8_t)value;
}

static struct span decode_hex(const struct statement *statement, const char *digits)
{
    uint8_t *bytes = arena_new(statement->arena, strlen(digits) / 2 + 1, 1);
    size_t size = 0;
    for (; *digits; digits += 2)
        bytes[size++] = hex_byte(statement, digits);
    return (struct span){bytes, size};
}

/* The result is terminated too. */
static struct span unescape(const struct statement *statement, const char *text)
{
    static const char letters[] = "nrtes\\";
    static const char meanings[] = "\n\r\t\033 \\";
    uint8_t *bytes = arena_new(statement->arena, strlen(text) + 1, 1);
    size_t size = 0;
    while (*text) {
        const char *letter = text[1] ? strchr(letters, text[1]) : NULL;
        if (*text != '\\') {
            bytes[size++] = (uint8_t)*text++;
        } else if (text[1] == 'x') {
            bytes[size++] = hex_byte(statement, text + 2);
            text += 4;
        } else if (letter) {
            bytes[size++] = (uint8_t)meanings[letter - letters];
            text += 2;
        } else {
            script_fail(statement, "unknown escape at '%s'", text);
        }
    }
    return (struct span){bytes, size};
}

static uint64_t parse_term(const struct statement *statement, const char *text,
                           const struct named_value *names)
{
    for (; names && names->name; names++)
        if (same_string(names->name, text))
            return names->value;
    char *end;
    uint64_t value = strtoull(text, &end, strstr(text, "0x") ? 16 : 10);
    if (end == text || *end)
        script_fail(statement, "'%s' is not a number or a known name", text);
    return value;
}

uint64_t script_number(const struct statement *statement, const char *text,
                       const struct named_value *names)
{
    AUTO_FREE char *copy = memory_string(text);
    uint64_t sum = 0;
    for (char *rest = copy; rest;)
        sum += parse_term(statement, strsep(&rest, "+"), names);
    return sum;
}

const char *get_text(const struct statement *statement, const char *key, const char *otherwise)
{
    const char *value = find_value(statement, key);
    return value ? (const char *)unescape(statement, value).data : otherwise;
}

uint64_t get_number(const struct statement *statement, const char *key, uint64_t otherwise)
{
    const char *value = find_value(statement, key);
    return value ? script_number(statement, value, NULL) : otherwise;
}

uint64_t get_time(const struct statement *statement, const char *key, uint64_t otherwise)
{
    const char *value = find_value(statement, key);
    if (value && !parse_time(span_of_string(value), &otherwise))
        script_fail(statement, "'%s' is not a time in seconds", value);
    return otherwise;
}

struct span get_hex(const struct statement *statement, const char *key)
{
    const char *value = find_value(statement, key);
    return value ? decode_hex(statement, value) : (struct span){0};
}

char **get_list(const struct statement *statement, const char *key, size_t *count)
{
    const char *value = find_value(statement, key);
    *count = 0;
    if (!value || !*value)
        return NULL;
    size_t commas = 0;
    for (const char *at = value; *at; at++)
        commas += *at == ',';
    char **items = arena_new(statement->arena, commas + 1, sizeof *items);
    for (char *rest = arena_string(statement->arena, value); rest;)
        items[(*count)++] = strsep(&rest, ",");
    return items;
}

uint64_t *get_numbers(const struct statement *statement, const char *key,
                      const struct named_value *names, size_t *count)
{
    char **items = get_list(statement, key, count);
    if (!items)
        return NULL;
    uint64_t *numbers = arena_new(statement->arena, *count, sizeof *numbers);
    for (size_t i = 0; i < *count; i++)
        numbers[i] = script_number(statement, items[i], names);
    return numbers;
}

uint64_t get_named(const struct statement *statement, const char *key,
                   const struct named_value *names, uint64_t otherwise)
{
    size_t count;
    const uint64_t *numbers = get_numbers(statement, key, names, &count);
    uint64_t value = has_key(statement, key) ? 0 : otherwise;
    for (size_t i = 0; i < count; i++)
        value |= numbers[i];
    return value;
}

static void put_contents(const struct statement *statement, struct fields *out, const char *path)
{
    struct error error;
    struct file *file = file_load(path, &error);
    if (!file)
        script_fail(statement, "%s", error.message);
    put_span(out, file->bytes);
    file_close(file);
}

static void put_typed(const struct statement *statement, struct fields *out, const char *type,
                      const char *value)
{
    static const struct named_value widths[] = {{"u8", 1}, {"u16", 2}, {"u32", 4}, {"u64", 8}, {0}};
    struct span text = unescape(statement, value);
    if (same_string(type, "hex"))
        put_span(out, decode_hex(statement, value));
    else if (same_string(type, "text"))
        put_span(out, text);
    else if (same_string(type, "name"))
        put_name(out, (const char *)text.data);
    else if (same_string(type, "string"))
        put_string(out, (const char *)text.data);
    else if (same_string(type, "file"))
        put_contents(statement, out, (const char *)text.data);
    else if (same_string(type, "zeros"))
        put_zeros(out, script_number(statement, value, NULL));
    else if (same_string(type, "align"))
        put_alignment(out, script_number(statement, value, NULL));
    else
        put_number(out, script_number(statement, value, NULL),
                   (unsigned)parse_term(statement, type, widths));
}

struct span get_fields(const struct statement *statement, const char *key, bool big_endian)
{
    AUTO_FIELDS struct fields out = {.big_endian = big_endian};
    size_t count;
    char **items = get_list(statement, key, &count);
    const char *number_type = "u64";
    for (size_t i = 0; i < count; i++) {
        char *value = items[i];
        const char *type = strchr(value, ':') ? strsep(&value, ":") : number_type;
        put_typed(statement, &out, type, value);
        if (type[0] == 'u')
            number_type = type;
    }
    if (!out.text.size)
        return (struct span){0};
    return (struct span){arena_copy(statement->arena, out.text.data, out.text.size), out.text.size};
}
