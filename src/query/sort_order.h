/* What a report's rows are told apart by, which columns they show, and what orders them. */
#pragma once

#include "query/field.h"

/* The percentages come first. */
enum measure {
    MEASURE_CHILDREN,
    MEASURE_SELF,
    MEASURE_KERNEL,
    MEASURE_USER,
    MEASURE_GUEST_KERNEL,
    MEASURE_GUEST_USER,
    MEASURE_SAMPLES,
    MEASURE_PERIOD,
    MEASURE_COUNT,
};

static inline bool measure_is_share(enum measure measure)
{
    return measure < MEASURE_SAMPLES;
}

/* A number of a row, or one of its keys. */
struct term {
    const struct field *field; /* NULL for a number */
    size_t key;                /* the field's position among the keys */
    enum measure measure;
};

typedef ARRAY(struct term) term_list;

struct sort_order {
    field_list keys;
    term_list columns;
    term_list ranks; /* what orders rows before their share does */
    struct arena arena;
};

/* What the flags say. */
struct sort_request {
    const string_list *sort;   /* the values of --sort */
    const string_list *fields; /* of -F */
    const char *usual_keys;
    const char *added_key; /* or NULL */
    bool children;
    bool show_samples;
    bool show_period;
    bool raw_trace;
    const struct recording *recording; /* whose tracepoints' fields are keys too */
};

/* `order` is zeroed, and is to be freed even after a failure. */
bool sort_order_make(struct sort_order *order, const struct sort_request *request,
                     struct error *error);
void sort_order_free(struct sort_order *order);

/* The position of the key with this sort name, or -1. */
int sort_order_find(const struct sort_order *order, const char *name);
bool sort_order_shows(const struct sort_order *order, enum measure measure);
/* Removes the first column, if it shows this and was not asked for by name. */
void sort_order_drop(struct sort_order *order, enum measure measure);
const char *measure_header(enum measure measure);
