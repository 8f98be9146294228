#include "perfdata/print_format.h"

#include "base/lines.h"

#include <ctype.h>

enum { NESTING_LIMIT = 100, TYPE_LIMIT = 64 };

static unsigned size_of_integer(const char *type, unsigned long_size)
{
    static const struct {
        const char *ending;
        unsigned size; /* 0: that of a long */
    } types[] = {{"*"},           {"long long", 8}, {"long"},     {"long int"},     {"size_t"},
                 {"char", 1},     {"bool", 1},      {"short", 2}, {"short int", 2}, {"int", 4},
                 {"unsigned", 4}, {"u8", 1},        {"s8", 1},    {"uint8_t", 1},   {"u16", 2},
                 {"s16", 2},      {"le16", 2},      {"be16", 2},  {"uint16_t", 2},  {"u32", 4},
                 {"s32", 4},      {"le32", 4},      {"be32", 4},  {"uint32_t", 4},  {"u64", 8},
                 {"s64", 8},      {"le64", 8},      {"be64", 8},  {"uint64_t", 8}};
    if (ends_with(type, "long long int"))
        return 8;
    type += strspn(type, "_");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!ends_with(type, types[i].ending))
            continue;
        size_t before = strlen(type) - strlen(types[i].ending);
        if (!before || type[before - 1] == ' ' || *types[i].ending == '*')
            return types[i].size ? types[i].size : long_size;
    }
    return 0;
}

/* 0 if unknown. */
static unsigned size_of(const struct tracepoint *tracepoint, const char *operand)
{
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        bool is_named = starts_with(operand, "REC->") && same_string(operand + 5, field->name);
        if (is_named || (!field->is_array && same_string(field->type, operand)))
            return field->size;
    }
    return size_of_integer(operand, tracepoint->data->long_size);
}

/* The end of the string or character constant that starts at `at`; otherwise `at + 1`. */
static const char *skip_token(const char *at)
{
    char quote = *at++;
    if (quote != '"' && quote != '\'')
        return at;
    while (*at && *at != quote)
        at += *at == '\\' && at[1] ? 2 : 1;
    return at + (*at != '\0');
}

/* libtraceevent knows the sizes of int and long only. */
static void add_with_sizes(struct text *out, const struct tracepoint *tracepoint, const char *at)
{
    while (*at) {
        if (starts_with(at, "sizeof(")) {
            const char *operand = at + strlen("sizeof(");
            const char *end = memchr(operand, ')', strnlen(operand, TYPE_LIMIT));
            char type[TYPE_LIMIT] = "";
            memcpy(type, operand, end ? (size_t)(end - operand) : 0);
            unsigned size = end ? size_of(tracepoint, type) : 0;
            if (size) {
                text_add_unsigned(out, size, 0);
                at = end + 1;
                continue;
            }
        }
        const char *next = skip_token(at);
        text_add_bytes(out, at, (size_t)(next - at));
        at = next;
    }
}

/* libtraceevent reads `a / 2 * b` as `a / (2 * b)`, so what follows the number matters too. */
static bool is_constant_divisor(const char *at)
{
    size_t open = 0;
    for (; *at == ' ' || *at == '('; at++)
        open += *at == '(';
    char *end;
    if (!isdigit((unsigned char)*at) || !(uint32_t)strtoull(at, &end, 0))
        return false;
    for (at = end + strspn(end, "uUlL"); *at == ' ' || (open && *at == ')'); at++)
        open -= *at == ')';
    return !open &&
           (strchr("\n,)}:?&|^<>=", *at) || starts_with(at, "+ ") || starts_with(at, "- "));
}

/* libtraceevent recurses without limit, and divides by whatever an expression yields. */
static bool is_safe_to_evaluate(const char *at)
{
    int depth = 0;
    for (; *at; at = skip_token(at)) {
        depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
        bool divides = *at == '/' || *at == '%';
        if (depth < 0 || depth > NESTING_LIMIT || (divides && !is_constant_divisor(at + 1)))
            return false;
    }
    return !depth;
}

bool print_format_prepare(struct text *out, const struct tracepoint *tracepoint)
{
    AUTO_FREE char *text =
        memory_check(strndup((const char *)tracepoint->text.data, tracepoint->text.size));
    const char *printing = strstr(text, "print fmt:");
    if (!printing)
        return false;
    text_add_bytes(out, text, (size_t)(printing - text));
    size_t start = out->size;
    add_with_sizes(out, tracepoint, printing);
    return is_safe_to_evaluate(text_string(out) + start);
}
