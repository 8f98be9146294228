/* The columns that a report's rows are told apart by. */
#pragma once

#include "query/profile.h"

/* One row's value in one column. Equal values have equal bytes. */
struct cell {
    const char *name;
    const struct profile_function *function;
    uint64_t number;
    uint32_t mark;    /* a character */
    uint32_t is_rare; /* its row has the number */
};

/* What cells are made from; start with the first two members set, and the rest zero. */
struct cell_maker {
    const struct profile *profile;
    bool full_source_path;
    struct arena arena;
    struct table strings;
    struct table object_names; /* by object */
    struct table last_threads; /* by tid */
    struct text scratch;
};

struct cell_subject {
    const struct profile_entry *entry; /* for keys that are not `of_frame` */
    const struct profile_frame *frame;
    bool innermost_line; /* take the line of the code inlined here, rather than of its call */
};

/* What a profile must keep for a key. */
enum { NEEDS_THREAD = 1 << 0, NEEDS_CPU = 1 << 1, NEEDS_ADDRESS = 1 << 2, NEEDS_BRANCHES = 1 << 3 };

struct sort_key {
    const char *name;
    const char *alias; /* or NULL */
    const char *header;
    struct cell (*make)(struct cell_maker *maker, const struct cell_subject *subject);
    void (*format)(const struct cell *cell, struct text *text);
    bool of_frame; /* a caller's row has its own value, rather than the sample's */
    unsigned needs;
};

enum { SORT_KEY_LIMIT = 16 };

struct sort_order {
    const struct sort_key *keys[SORT_KEY_LIMIT];
    size_t count;
    /* What the lists held besides keys. */
    bool extends_usual; /* a leading + */
    bool with_period;
    bool with_samples;
};

/* Adds the keys of a list such as "comm,dso,sym". */
bool sort_order_parse(struct sort_order *order, const char *list, struct error *error);
/* Puts the keys of `usual` first, if no key was given or if the given ones extend them. */
void sort_order_complete(struct sort_order *order, const char *usual);
unsigned sort_order_needs(const struct sort_order *order);
/* The position of the key with this name, or -1. */
int sort_order_find(const struct sort_order *order, const char *name);

/* Of one column; their numbers play no part. */
int cell_compare_names(const struct cell *a, const struct cell *b);
struct cell symbol_cell(struct cell_maker *maker, const struct cell_subject *subject);
/* "FILE:LINE", interned; NULL if unknown. */
const char *source_line_text(struct cell_maker *maker, const struct cell_subject *subject);
void cell_maker_free(struct cell_maker *maker);
