/* An invocation's inputs as one table of samples, for `export` and `query`. */
#pragma once

#include "analysis/sql/samples.h"
#include "cli/command.h"

struct table_settings {
    string_list columns; /* empty: all the usual ones */
    string_list labels;
    const char *aggregate;
};

#define TABLE_FLAGS(offset) \
    {"label",       0, \
     FLAG_REPEATED, (offset) + offsetof(struct table_settings, labels), \
     "KEY=VALUE",   "add a column that has this value in every row"}, \
    { \
        "aggregate", 0, FLAG_STRING, (offset) + offsetof(struct table_settings, aggregate), \
            "SECONDS", "sum the equal rows of each such interval" \
    }

/* Start with the first member set. It must not move. */
struct table_inputs {
    struct invocation *invocation;
    struct table_schema schema;
    struct row_plan plan;
    struct site_table sites;
    struct stack_table stacks;
    string_list recordings;
    string_list parquet_paths;
    struct sample_source source;
    struct database database;

    struct lock lock;             /* of what follows, and of the invocation during a scan */
    ARRAY(struct session *) open; /* by recording: one that the next scan need not open again */
    bool was_scanned;
};

/* Opens each recording once, to learn its columns. `sql_purpose` is NULL if SQL is not needed. */
bool table_inputs_open(struct table_inputs *inputs, const struct table_settings *settings,
                       bool all_fields, const char *sql_purpose, struct error *error);
void table_inputs_close(struct table_inputs *inputs);

/* `format` is jsonl, csv or parquet. */
bool export_table(struct invocation *invocation, const char *format,
                  const struct table_settings *settings, struct error *error);
