/* The strings, functions, locations and mappings that a pprof profile's samples refer to. */
#pragma once

#include "output/pprof/pprof.pb-c.h"
#include "query/profile.h"

/* Zeroed memory is an empty catalog. */
struct catalog {
    bool with_inlined;
    ARRAY(char *) strings;
    ARRAY(Pprof__Function *) functions;
    ARRAY(Pprof__Location *) locations;
    ARRAY(Pprof__Mapping *) mappings;

    ARRAY(uint64_t) location_of_site;
    /* One thread fills these, so ids are in the order of first use. */
    struct interner known_strings, known_functions, segments;
    struct text name;
    struct arena arena;
};

int64_t catalog_string(struct catalog *catalog, const char *string);
/* The id of the location of which `site` is the innermost function. */
uint64_t catalog_location(struct catalog *catalog, const struct site *site);
/* Lists a file in which no location lies. */
void catalog_unused_mapping(struct catalog *catalog, const char *path, const char *build_id);
void catalog_free(struct catalog *catalog);
