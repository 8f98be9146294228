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

/* Each of these four adds what libtraceevent needs in place of the text at `at`, and returns the
 * end of that text; or returns NULL. */

/* It knows the sizes of int and long only. */
static const char *add_sizeof(struct text *out, const struct tracepoint *tracepoint, const char *at)
{
    if (!starts_with(at, "sizeof("))
        return NULL;
    const char *operand = at + strlen("sizeof(");
    const char *end = memchr(operand, ')', strnlen(operand, TYPE_LIMIT));
    char type[TYPE_LIMIT] = "";
    memcpy(type, operand, end ? (size_t)(end - operand) : 0);
    unsigned size = end ? size_of(tracepoint, type) : 0;
    if (!size)
        return NULL;
    text_add_unsigned(out, size, 0);
    return end + 1;
}

/* It compares all numbers as unsigned. */
static const char *add_test_of_sign(struct text *out, const struct tracepoint *tracepoint,
                                    const char *at)
{
    static const char *const tests[][2] = {
        {" < 0", " >"}, {" >= 0", " <="}, {" > 0", " - 1 <"}, {" <= 0", " - 1 >="}};
    char name[TYPE_LIMIT] = "";
    if (!starts_with(at, "REC->"))
        return NULL;
    const char *end = at + strlen("REC->");
    for (size_t i = 0; i < TYPE_LIMIT - 1 && (isalnum((unsigned char)*end) || *end == '_'); i++)
        name[i] = *end++;
    end += strspn(end, ")");
    const struct tracepoint_field *field = tracepoint_field(tracepoint, name);
    for (size_t i = 0; field && field->kind == TRACEPOINT_SIGNED && i < COUNT_OF(tests); i++) {
        size_t size = strlen(tests[i][0]);
        if (starts_with(end, tests[i][0]) && !isalnum((unsigned char)end[size])) {
            text_format(out, "%.*s%s 0x7fffffffffffffff", (int)(end - at), at, tests[i][1]);
            return end + size;
        }
    }
    return NULL;
}

/* It reads every negative key of __print_symbolic() as -1. */
static const char *add_negative_key(struct text *out, const char *at)
{
    const char *number = *at == '{' ? at + 1 + strspn(at + 1, " (") : at;
    if (number == at || *number != '-')
        return NULL;
    char *end;
    unsigned long long key = strtoull(number, &end, 0);
    end += strspn(end, "uUlL) ");
    if (*end != ',')
        return NULL;
    text_format(out, "{ %#llx", key);
    return end;
}

/* It takes the long of "%ld" to be this machine's. */
static const char *add_string_for_32_bits(struct text *out, const struct tracepoint *tracepoint,
                                          const char *at)
{
    if (*at != '"' || tracepoint->data->long_size != 4)
        return NULL;
    const char *end = skip_token(at);
    while (at < end) {
        size_t size = *at == '%' ? 1 + strspn(at + 1, "#0123456789.*+- ") : 1;
        size += *at == '%' && at[size] == '%';
        text_add_bytes(out, at, size);
        bool is_long = *at == '%' && (size == 1 || at[size - 1] != '%') &&
                       (at[size] == 'l' || at[size] == 'z') && at[size + 1] != 'l';
        at += size + is_long;
    }
    return end;
}

static void add_rewritten(struct text *out, const struct tracepoint *tracepoint, const char *at)
{
    for (const char *next; *at; at = next) {
        next = add_sizeof(out, tracepoint, at);
        next = next ? next : add_test_of_sign(out, tracepoint, at);
        next = next ? next : add_negative_key(out, at);
        next = next ? next : add_string_for_32_bits(out, tracepoint, at);
        if (!next) {
            next = skip_token(at);
            text_add_bytes(out, at, (size_t)(next - at));
        }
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
    add_rewritten(out, tracepoint, printing);
    return is_safe_to_evaluate(text_string(out) + start);
}
