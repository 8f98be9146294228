/* The SQL table `samples`: recordings, replayed as a statement reads them, and Parquet files. */
#pragma once

#include "analysis/sql/duckdb.h"
#include "replay/rows.h"

/* It outlives the database. */
struct sample_source {
    const struct row_plan *plan; /* with every column; NULL if there are no recordings */
    /* Gives all recordings to the sink. It runs once for each scan, perhaps on several threads. */
    bool (*scan)(void *context, const struct row_plan *plan, const struct row_sink *sink,
                 struct error *error);
    void *context;
    const string_list *parquet_paths;
};

bool database_add_samples(struct database *database, const struct sample_source *source,
                          struct error *error);
/* A table expression for these files, whose columns may differ. */
void sql_add_parquet_files(struct text *sql, const string_list *paths);
/* Fails, naming the file, if one is unreadable or has a later schema than ours. */
bool database_check_parquet(struct database *database, const string_list *paths,
                            struct error *error);

/* Writes `samples` as Parquet to an empty file. */
bool database_write_parquet(struct database *database, int descriptor, struct error *error);
