#include "query/pattern.h"

static bool compile(regex_t *regex, const char *flag, const char *expression, struct error *error)
{
    int problem = regcomp(regex, expression, REG_EXTENDED | REG_NOSUB);
    if (!problem)
        return true;
    char why[200];
    regerror(problem, regex, why, sizeof why);
    return usage_failure(error, "%s %s: %s; put a backslash before a character that means itself",
                         flag, expression, why);
}

bool pattern_compile(struct pattern *pattern, const char *flag, const char *const *expressions,
                     size_t count, struct error *error)
{
    AUTO_TEXT struct text any = {0};
    for (size_t i = 0; i < count; i++)
        text_format(&any, "%s%s", i ? "|" : "", expressions[i]);
    pattern->is_set = count && compile(&pattern->regex, flag, text_string(&any), error);
    return pattern->is_set || !count;
}

void pattern_free(struct pattern *pattern)
{
    if (pattern->is_set)
        regfree(&pattern->regex);
    pattern->is_set = false;
}

bool pattern_matches(const struct pattern *pattern, pattern_memory *memory, const struct site *site)
{
    enum { NOT_TRIED, MATCHES, DIFFERS };
    const struct site_function *function = site_function(site);
    if (!pattern->is_set || !function->name)
        return false;
    uint8_t *answer = array_at(memory, interned_id(function));
    if (*answer == NOT_TRIED)
        *answer = regexec(&pattern->regex, function->name, 0, NULL, 0) ? DIFFERS : MATCHES;
    return *answer == MATCHES;
}
