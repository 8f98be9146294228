/* Samples as the rows of a table, whose columns are fields. docs/tables.md has the schema. */
#pragma once

#include "query/field_reader.h"
#include "query/profile.h"

/* Raised when a column goes or changes its meaning; not when one is added. */
#define TABLE_SCHEMA_VERSION "1"

enum column_type {
    COLUMN_INTEGER, /* signed */
    COLUMN_UNSIGNED,
    COLUMN_TIMESTAMP, /* nanoseconds since 1970 */
    COLUMN_TEXT,
    COLUMN_STACK_NAMES, /* lists, from the row's stack */
    COLUMN_STACK_OBJECTS,
};

enum column_source { FROM_FIELD, FROM_LABEL, FROM_SAMPLES, FROM_PERIOD, FROM_STACK, FROM_KINDS };

struct table_column {
    const char *name;
    enum column_type type;
    enum column_source source;
    const struct field *field;
    const char *label;
    bool is_fleeting; /* its text lasts only while its row is being handed over */
};

typedef ARRAY(struct table_column) table_column_list;

/* Zeroed memory has no columns. */
struct table_schema {
    table_column_list columns;
    struct arena arena;
};

/* `label` is KEY=VALUE. */
bool schema_add_label(struct table_schema *schema, const char *label, struct error *error);
/* The columns that every table has, before any that the schema holds. */
void schema_add_usual(struct table_schema *schema);
/* Those of the recording's tracepoints, and with `all_fields` whatever else it records. */
void schema_add_recorded(struct table_schema *schema, const struct resolver_context *recording,
                         bool all_fields);
/* NULL if there is none. */
const struct table_column *schema_find(const struct table_schema *schema, const char *name);
void schema_free(struct table_schema *schema);

/* Also a row of an aggregate. A bit for each column follows the values, set if it has none. */
struct table_row {
    struct first_seen first;
    struct weight weight;
    const struct stack *stack;
    union value values[];
};

/* What all workers share. Names in rows, but for fleeting ones, last as long as `sites`. */
struct row_plan {
    table_column_list columns;
    uint64_t interval; /* equal rows within this many nanoseconds are summed; 0: none are */
    bool with_inlined;
    struct site_table *sites;
    struct stack_table *stacks;
};

static inline size_t row_plan_row_size(const struct row_plan *plan)
{
    size_t count = plan->columns.count;
    return sizeof(struct table_row) + (count + (count + 63) / 64) * sizeof(union value);
}

bool row_plan_needs_stacks(const struct row_plan *plan);

/* For a column that is no list. False if the row has no value there. */
static inline bool table_row_value(const struct row_plan *plan, const struct table_row *row,
                                   size_t index, union value *value)
{
    enum column_source source = plan->columns.items[index].source;
    *value = row->values[index];
    if (source == FROM_SAMPLES || source == FROM_PERIOD)
        value->number =
            MIN(source == FROM_PERIOD ? row->weight.period : row->weight.samples, INT64_MAX);
    return !(row->values[plan->columns.count + index / 64].number >> index % 64 & 1);
}

/* An item of a list. */
static inline const char *stack_item(enum column_type type, const struct site *site)
{
    if (type == COLUMN_STACK_OBJECTS)
        return site->object->name;
    return site_function(site)->name ? site_function(site)->name : "[unknown]";
}

/* For one worker and one recording. */
struct row_maker *row_maker_create(const struct row_plan *plan, struct lookup *lookup,
                                   struct unwind_tables *unwind_tables);
/* Valid until the next call. */
const struct table_row *row_maker_make(struct row_maker *maker, const struct named_sample *sample);
void row_maker_destroy(struct row_maker *maker);
