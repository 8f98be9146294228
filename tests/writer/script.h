/* The syntax of mkrec's scripts: lines of a verb and key=value words. A mistake is fatal. */
#pragma once

#include "base/array.h"
#include "base/build_id.h"
#include "base/error.h"
#include "writer/fields.h"

struct setting {
    const char *key;
    const char *value; /* with its escapes */
    bool used;
};

struct statement {
    size_t line;
    const char *verb;
    struct setting *settings;
    size_t count;
    const struct statement *defaults; /* consulted for keys that are absent */
    struct arena *arena;
};

struct named_value {
    const char *name; /* NULL ends a table */
    uint64_t value;
};

typedef ARRAY(struct statement) statement_list;

statement_list script_parse(struct span text, struct arena *arena);
_Noreturn PRINTF_LIKE(2) void script_fail(const struct statement *statement, const char *format,
                                          ...);
/* Fails on a key that nothing asked for. */
void script_check_keys(const struct statement *statement);

/* Each returns `otherwise`, or nothing, if the key is absent. `names` may be NULL. */
bool has_key(const struct statement *statement, const char *key);
const char *get_text(const struct statement *statement, const char *key, const char *otherwise);
uint64_t get_number(const struct statement *statement, const char *key, uint64_t otherwise);
uint64_t get_time(const struct statement *statement, const char *key, uint64_t otherwise);
/* The union of a list of names and numbers. */
uint64_t get_named(const struct statement *statement, const char *key,
                   const struct named_value *names, uint64_t otherwise);
struct span get_hex(const struct statement *statement, const char *key);
/* The items between commas, with their escapes. */
char **get_list(const struct statement *statement, const char *key, size_t *count);
uint64_t *get_numbers(const struct statement *statement, const char *key,
                      const struct named_value *names, size_t *count);
struct span get_fields(const struct statement *statement, const char *key, bool big_endian);

/* A name, a number, or a sum of these. */
uint64_t script_number(const struct statement *statement, const char *text,
                       const struct named_value *names);
