/* A regular expression that the user gave for the names of functions. */
#pragma once

#include "query/site.h"

#include <regex.h>

/* Zeroed memory matches nothing. */
struct pattern {
    bool is_set;
    regex_t regex;
};

/* Takes any of the `count` expressions. `flag` is for the error. */
bool pattern_compile(struct pattern *pattern, const char *flag, const char *const *expressions,
                     size_t count, struct error *error);
void pattern_free(struct pattern *pattern);

/* One thread's answers so far, for the functions of one `struct site_table`. It starts zeroed. */
typedef ARRAY(uint8_t) pattern_memory;

bool pattern_matches(const struct pattern *pattern, pattern_memory *memory,
                     const struct site *site);
