/* Parses a command line with getopt_long(), from the tables of flags. */
#include "cli/flags.h"

#include "base/file.h"
#include "base/lines.h"

#include <getopt.h>

/* What getopt_long() returns for the long form of the first flag, and for a plain word. */
enum { FIRST_LONG_FLAG = 256, PLAIN_WORD = 1 };

struct parser {
    const struct command *command;
    flag_list flags;
    struct invocation *invocation;
    void *settings;
    struct arena *arena;
    int count;
    char **words;
};

static void *variable_of(const struct offered_flag *offered, struct invocation *invocation,
                         void *settings)
{
    return (char *)(offered->is_shared ? invocation : settings) + offered->flag->offset;
}

static int argument_rule(const struct flag *flag)
{
    switch (flag->kind) {
    case FLAG_SET:
    case FLAG_CLEAR:
        return no_argument;
    case FLAG_OPTIONAL:
    case FLAG_ATTACHED:
        return optional_argument;
    case FLAG_IGNORED:
        return flag->value ? required_argument : no_argument;
    default:
        return required_argument;
    }
}

/* A name on each line, as in perf. */
static bool add_lines_of(string_list *list, const struct flag *flag, const char *path,
                         struct arena *arena, struct error *error)
{
    AUTO(file_close_variable) struct file *file = file_load_list(path, error);
    if (!file)
        return false;
    const char *problem = lines_problem(file->bytes);
    if (problem)
        return failure(error, "--%s: %s: %s", flag->name, path, problem);
    size_t count = list->count;
    struct lines lines = lines_of(file->bytes);
    for (struct span line; lines_next(&lines, &line);)
        array_push(list, arena_copy(arena, line.data, line.size));
    return list->count > count ||
           failure(error, "--%s: %s lists nothing; put a name on each line", flag->name, path);
}

/* Commas inside brackets belong to a C++ name. */
static bool split_list(string_list *list, const struct flag *flag, const char *value,
                       struct arena *arena, struct error *error)
{
    static const char from_file[] = "file://";
    int depth = 0;
    bool in_terms = false;
    for (const char *start = value, *at = value;; at++) {
        depth += (*at == '<' || *at == '(') - (depth && (*at == '>' || *at == ')'));
        in_terms ^= flag->kind == FLAG_EVENTS && *at == '/';
        if (*at && (*at != ',' || depth || in_terms))
            continue;
        struct span bytes =
            span_trimmed((struct span){(const uint8_t *)start, (size_t)(at - start)});
        const char *item = arena_copy(arena, bytes.data, bytes.size);
        if (!starts_with(item, from_file)) {
            if (*item)
                array_push(list, item);
        } else if (!add_lines_of(list, flag, item + strlen(from_file), arena, error)) {
            return false;
        }
        if (!*at)
            return true;
        start = at + 1;
    }
}

static bool set_number(const struct flag *flag, const char *value, uint32_t *variable,
                       struct error *error)
{
    uint64_t number;
    if (!parse_decimal(span_of_string(value), &number) || number > UINT32_MAX)
        return usage_failure(error, "--%s %s: expected a whole number", flag->name, value);
    *variable = (uint32_t)number;
    return true;
}

bool parse_percentage(const char *text, double *percent)
{
    char *end;
    *percent = strtod(text, &end);
    return end != text && (!*end || same_string(end, "%")) && *percent >= 0 && *percent <= 100;
}

bool abbreviates(const char *word, const char *whole)
{
    return strlen(word) >= 3 && starts_with(whole, word);
}

static bool apply(struct parser *parser, const struct offered_flag *offered, const char *value,
                  struct error *error)
{
    const struct flag *flag = offered->flag;
    void *variable = variable_of(offered, parser->invocation, parser->settings);
    if (flag->kind == FLAG_OPTIONAL && !value && optind < parser->count &&
        *parser->words[optind] != '-')
        value = parser->words[optind++];
    if (!value)
        value = "";
    switch (flag->kind) {
    case FLAG_SET:
    case FLAG_CLEAR:
        *(bool *)variable = flag->kind == FLAG_SET;
        break;
    case FLAG_STRING:
    case FLAG_OPTIONAL:
    case FLAG_ATTACHED:
        *(const char **)variable = value;
        break;
    case FLAG_REPEATED:
        array_push((string_list *)variable, value);
        break;
    case FLAG_LIST:
    case FLAG_EVENTS:
        return split_list(variable, flag, value, parser->arena, error);
    case FLAG_NUMBER:
        return set_number(flag, value, variable, error);
    case FLAG_PERCENT:
        return parse_percentage(value, variable) ||
               usage_failure(error, "--%s %s: expected a percentage from 0 to 100", flag->name,
                             value);
    case FLAG_IGNORED:
        break;
    }
    return true;
}

static const struct offered_flag *flag_with_code(const struct parser *parser, int code)
{
    if (code >= FIRST_LONG_FLAG)
        return &parser->flags.items[code - FIRST_LONG_FLAG];
    array_each (offered, &parser->flags)
        if (code && offered->letter == code)
            return offered;
    return NULL;
}

static bool refuse(const struct parser *parser, int code, struct error *error)
{
    const char *name = parser->command->name;
    const struct offered_flag *offered = flag_with_code(parser, optopt);
    if (offered)
        return usage_failure(error, "--%s %s; see perfatlas %s --help", offered->flag->name,
                             code == ':' ? "needs a value" : "takes no value", name);
    char letter[] = {'-', (char)optopt, '\0'};
    const char *word = optopt ? letter : parser->words[optind - 1];
    return usage_failure(error, "%s does not support the flag %.*s; see perfatlas %s --help", name,
                         (int)strcspn(word, "="), word, name);
}

static bool parse(struct parser *parser, struct error *error)
{
    /* "-" keeps the words in their order, and ":" tells a missing value from an unknown flag. */
    AUTO_TEXT struct text letters = {0};
    text_add(&letters, "-:");
    struct option *options = arena_new(parser->arena, parser->flags.count + 1, sizeof *options);
    for (size_t i = 0; i < parser->flags.count; i++) {
        const struct offered_flag *offered = &parser->flags.items[i];
        int rule = argument_rule(offered->flag);
        options[i] = (struct option){offered->flag->name, rule, NULL, FIRST_LONG_FLAG + (int)i};
        if (offered->letter)
            text_format(&letters, "%c%.*s", offered->letter, rule, "::");
    }

    int code;
    while ((code = getopt_long(parser->count, parser->words, text_string(&letters), options,
                               NULL)) != -1) {
        const struct offered_flag *offered = flag_with_code(parser, code);
        if (code == PLAIN_WORD)
            array_push(&parser->invocation->arguments, optarg);
        else if (!(offered ? apply(parser, offered, optarg, error) : refuse(parser, code, error)))
            return false;
    }
    for (int i = optind; i < parser->count; i++)
        array_push(&parser->invocation->arguments, parser->words[i]);
    return true;
}

bool flags_parse(const struct command *command, int count, char **words,
                 struct invocation *invocation, void *settings, struct arena *arena,
                 struct error *error)
{
    struct parser parser = {command, flags_of(command), invocation, settings, arena, count, words};
    bool parsed = parse(&parser, error);
    array_free(&parser.flags);
    return parsed;
}

void flags_free(const struct command *command, struct invocation *invocation, void *settings)
{
    AUTO_ARRAY flag_list flags = flags_of(command);
    array_each (offered, &flags) {
        string_list *list = variable_of(offered, invocation, settings);
        enum flag_kind kind = offered->flag->kind;
        if (kind == FLAG_REPEATED || kind == FLAG_LIST || kind == FLAG_EVENTS)
            array_free(list);
    }
    array_free(&invocation->arguments);
    array_free(&invocation->inputs);
}
