#include "query/event_name.h"

bool event_name_without_pmu(struct text *out, const char *name)
{
    const char *terms = strchr(name, '/'), *end = strrchr(name, '/');
    if (terms == end)
        return false;
    size_t length = strcspn(++terms, ",/");
    if (!length || memchr(terms, '=', length))
        return false;
    text_add_bytes(out, terms, length);
    const char *modifiers = end + 1 + (end[1] == ':');
    if (*modifiers)
        text_format(out, ":%s", modifiers);
    return true;
}

static bool extends(const char *name, const char *wanted)
{
    return starts_with(name, wanted) && strchr(":/", name[strlen(wanted)]);
}

bool event_name_matches(const char *name, const char *wanted)
{
    AUTO_TEXT struct text plain = {0};
    return extends(name, wanted) ||
           (event_name_without_pmu(&plain, name) && extends(text_string(&plain), wanted));
}
