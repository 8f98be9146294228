#include "tui/short_name.h"

#include <ctype.h>

/* The length of what starts here and is not a bracket, though it may look like one. */
static size_t plain_length(const char *at)
{
    static const char keyword[] = "operator";
    if (starts_with(at, keyword))
        return strlen(keyword) + strspn(at + strlen(keyword), "<>=-");
    if (starts_with(at, "->"))
        return 2;
    return *at != '<' && *at != '>';
}

/* Just past the bracket that closes the one at `at`; NULL if none does. */
static const char *end_of_arguments(const char *at)
{
    for (size_t open = 0; *at;) {
        size_t plain = plain_length(at);
        if (!plain && *at == '<')
            open++;
        else if (!plain && !--open)
            return at + 1;
        at += MAX(plain, 1);
    }
    return NULL;
}

void add_short_name(struct text *text, const char *name, unsigned depth, const char *mark)
{
    unsigned open = 0;
    for (const char *at = name; *at;) {
        size_t length = MAX(plain_length(at), 1);
        /* Rust's <Type as Trait> follows no name, and is the part worth keeping. */
        bool opens = *at == '<' && at > name && (isalnum((uint8_t)at[-1]) || strchr("_]", at[-1]));
        if (opens && open >= depth) {
            const char *end = end_of_arguments(at);
            if (!end) {
                text_add(text, at);
                return;
            }
            bool is_short = (size_t)(end - at) <= strlen("<int>");
            if (is_short)
                text_add_bytes(text, at, (size_t)(end - at));
            else
                text_format(text, "<%s>", mark);
            at = end;
            continue;
        }
        if (opens)
            open++;
        else if (*at == '>' && open)
            open--;
        text_add_bytes(text, at, length);
        at += length;
    }
}
