/* Finds functions by name in all that a recording maps, whether or not they have samples. */
#pragma once

#include "analysis/annotate/hot_functions.h"
#include "replay/session.h"

struct symbol_query {
    const char *name; /* as shown or as mangled; an alias; a pattern; or [OBJECT+]ADDRESS */
    const string_list *objects; /* names or paths; empty for any */
};

/* Whether it is the function's own name, as shown, with its parameters, or as mangled. */
bool function_is_named(const struct function *function, const char *name);

/*
 * Adds the functions found, without hits. The profile is of one session, which can be rewound. If
 * there are none, the error lists near matches.
 */
bool search_symbol(const struct profile *profile, struct session *session,
                   const struct symbol_query *query, hot_function_list *found, struct error *error);
