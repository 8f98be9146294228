/* What the tests of claims have found. Only for claims.c and findings.c. */
#pragma once

#include "base/intern.h"
#include "resolve/claims.h"

struct standing_change {
    uint64_t serial; /* of the first snapshot of a process that it holds for */
    enum standing standing;
};

/* The test of one claim. */
struct finding {
    struct lock lock;
    atomic_bool is_tested;
    struct sample_test test;
    enum standing standing;
    bool is_listed; /* among those of a contradicted object */

    /* For object_contradictions(). */
    struct mapping mapping; /* its numbers only; zeros for a hole */
    const char *summary;    /* where no single address is at fault */

    /* Of a live pipe. */
    uint64_t mapping_key; /* 0 in the kernel */
    struct table known;
    ARRAY(struct standing_change) changes;
};

/* What the mappings of one file say together. */
struct pool {
    struct lock lock;
    bool is_tested;
    struct table refused; /* by mapping_key() */
};

struct contradicted {
    struct object object;
    ARRAY(const struct finding *) findings;
};

struct claims {
    struct resolver *resolver;
    anonymous_placer *place_anonymous;
    bool is_live;
    atomic_bool has_changes; /* some finding of a live pipe has */
    struct interner weighed; /* the addresses of files that have been tested */

    struct lock lock;
    struct arena arena;
    struct table findings;
    size_t findings_kept[2]; /* when some were last forgotten, by `samples_wait` */
    struct table pools;
    struct table contradicted; /* by the object that they stand in for */
};

void finding_free(struct finding *finding);
