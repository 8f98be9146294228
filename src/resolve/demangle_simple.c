#include "resolve/demangle_simple.h"

#include <ctype.h>

static const char hex_digits[] = "0123456789abcdef";

bool demangle_ocaml(struct text *out, const char *name)
{
    if (!starts_with(name, "caml") || name[4] < 'A' || name[4] > 'Z' ||
        (!strstr(name, "__") && !strchr(name, '.')))
        return false;
    for (name += strlen("caml"); *name;) {
        if (starts_with(name, "__")) {
            text_add_char(out, '.');
            name += 2;
        } else if (*name == '$' && isxdigit((uint8_t)name[1]) && isxdigit((uint8_t)name[2])) {
            text_add_char(out, (char)strtoul((char[]){name[1], name[2], 0}, NULL, 16));
            name += 3;
        } else {
            text_add_char(out, *name++);
        }
    }
    return true;
}

/* Each returns what follows, or NULL. */
static const char *add_java_class(struct text *out, const char *at)
{
    size_t length = strcspn(++at, ";() ");
    if (!length || at[length] != ';')
        return NULL;
    for (; length; length--, at++)
        text_add_char(out, (char)(*at == '/' ? '.' : *at));
    return at + 1;
}

static const char *add_java_type(struct text *out, const char *at)
{
    static const char letters[] = "BCDFIJSZV";
    static const char *const primitives[] = {"byte", "char",  "double",  "float", "int",
                                             "long", "short", "boolean", "void"};
    size_t dimensions = strspn(at, "[");
    at += dimensions;
    const char *letter = *at ? strchr(letters, *at) : NULL;
    if (letter)
        text_add(out, primitives[letter - letters]);
    at = letter ? at + 1 : *at == 'L' ? add_java_class(out, at) : NULL;
    while (dimensions--)
        text_add(out, "[]");
    return at;
}

bool demangle_java(struct text *out, const char *name)
{
    const char *at = *name == 'L' ? add_java_class(out, name) : NULL;
    size_t length = at ? strcspn(at, "(;:") : 0;
    if (!length || at[length] != '(')
        return false;
    text_add_char(out, '.');
    text_add_bytes(out, at, ++length);
    for (const char *first = at += length; at && *at != ')'; at = add_java_type(out, at))
        text_add(out, at == first ? "" : ", ");
    if (!at)
        return false;
    text_add_char(out, ')');
    size_t size = out->size;
    at = add_java_type(out, at + 1);
    out->size = size; /* the result's type is not shown */
    return at && !*at;
}

static void add_utf8(struct text *out, unsigned long code)
{
    unsigned more = (unsigned)((code >= 0x80) + (code >= 0x800) + (code >= 0x10000));
    text_add_char(out, (char)((more ? 0xff80U >> more : 0) | code >> 6 * more));
    while (more--)
        text_add_char(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

/* Returns how long the escape at `at` is, or 0 if there is none. */
static size_t add_rust_escape(struct text *out, const char *at)
{
    static const char *const escapes[] = {"@$SP$", "*$BP$", "&$RF$", "<$LT$",
                                          ">$GT$", "($LP$", ")$RP$", ",$C$"};
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        if (starts_with(at, escapes[i] + 1)) {
            text_add_char(out, escapes[i][0]);
            return strlen(escapes[i] + 1);
        }
    }
    size_t digits = at[1] == 'u' ? strspn(at + 2, hex_digits) : 0;
    unsigned long code = digits && at[2 + digits] == '$' ? strtoul(at + 2, NULL, 16) : 0;
    if (!code || code > 0x10ffff)
        return 0;
    add_utf8(out, code);
    return digits + 3;
}

static bool add_rust_segment(struct text *out, const char *at, const char *end)
{
    at += starts_with(at, "_$");
    while (at < end) {
        size_t length = 1;
        if (*at == '$') {
            length = add_rust_escape(out, at);
        } else if (starts_with(at, "..")) {
            text_add(out, "::");
            length = 2;
        } else {
            text_add_char(out, *at);
        }
        if (!length)
            return false;
        at += length;
    }
    return at == end;
}

bool demangle_legacy_rust(struct text *out, const char *name)
{
    enum { HASH_DIGITS = 16 };
    if (!starts_with(name, "_ZN"))
        return false;
    const char *first = name + strlen("_ZN");
    const char *at = first;
    bool is_rust = strchr(name, '$');
    while (isdigit((uint8_t)*at)) {
        char *segment;
        size_t length = strtoul(at, &segment, 10);
        if (strnlen(segment, length) < length)
            return false;
        bool is_hash = at != first && length == HASH_DIGITS + 1 && *segment == 'h' &&
                       strspn(segment + 1, hex_digits) == HASH_DIGITS && segment[length] == 'E';
        text_add(out, at == first || is_hash ? "" : "::");
        at = segment + length;
        if (!is_hash && !add_rust_segment(out, segment, at))
            return false;
        is_rust |= is_hash;
    }
    return is_rust && *at == 'E' && (!at[1] || at[1] == '.');
}
