/* The part of DuckDB's C interface that we use. It is loaded on demand, and needs no headers. */
#pragma once

#include "base/text.h"

enum duck_type {
    DUCK_BIGINT = 5,
    DUCK_UBIGINT = 9,
    DUCK_VARCHAR = 17,
    DUCK_TIMESTAMP_TZ = 31,
};

struct duck_result {
    uint64_t counts[3];
    void *pointers[3];
};

/* The items of vectors of strings, and of lists. */
struct duck_string {
    uint32_t size;
    char start[4];
    union {
        char rest[8]; /* of a string of up to 12 bytes, padded with zeros */
        const char *whole;
    };
};

struct duck_list {
    uint64_t offset;
    uint64_t count;
};

enum { DUCK_SHORT_STRING = 12 };

/* Handles are void *. A result of type int is 0 for success. */
/* clang-format off */
#define DUCKDB_FUNCTIONS(EACH) \
    EACH(int, create_config, (void **config)) \
    EACH(int, set_config, (void *config, const char *name, const char *value)) \
    EACH(void, destroy_config, (void **config)) \
    EACH(int, open_ext, (const char *path, void **database, void *config, char **error)) \
    EACH(void, close, (void **database)) \
    EACH(int, connect, (void *database, void **connection)) \
    EACH(void, disconnect, (void **connection)) \
    EACH(void, free, (void *block)) \
    EACH(int, query, (void *connection, const char *sql, struct duck_result *result)) \
    EACH(const char *, result_error, (struct duck_result *result)) \
    EACH(void, destroy_result, (struct duck_result *result)) \
    EACH(void *, fetch_chunk, (struct duck_result result)) \
    EACH(void, destroy_data_chunk, (void **chunk)) \
    EACH(uint64_t, vector_size, (void)) \
    EACH(uint64_t, data_chunk_get_size, (void *chunk)) \
    EACH(void, data_chunk_set_size, (void *chunk, uint64_t size)) \
    EACH(void *, data_chunk_get_vector, (void *chunk, uint64_t column)) \
    EACH(void *, vector_get_data, (void *vector)) \
    EACH(uint64_t *, vector_get_validity, (void *vector)) \
    EACH(void, vector_ensure_validity_writable, (void *vector)) \
    EACH(void, vector_assign_string_element, (void *vector, uint64_t row, const char *text)) \
    EACH(void *, list_vector_get_child, (void *vector)) \
    EACH(int, list_vector_reserve, (void *vector, uint64_t capacity)) \
    EACH(int, list_vector_set_size, (void *vector, uint64_t size)) \
    EACH(void *, create_logical_type, (enum duck_type type)) \
    EACH(void *, create_list_type, (void *item_type)) \
    EACH(void, destroy_logical_type, (void **type)) \
    EACH(void *, create_table_function, (void)) \
    EACH(void, destroy_table_function, (void **function)) \
    EACH(void, table_function_set_name, (void *function, const char *name)) \
    EACH(void, table_function_set_extra_info, (void *function, void *info, void (*destroy)(void *))) \
    EACH(void, table_function_set_bind, (void *function, void (*bind)(void *info))) \
    EACH(void, table_function_set_init, (void *function, void (*init)(void *info))) \
    EACH(void, table_function_set_function, (void *function, void (*fill)(void *info, void *chunk))) \
    EACH(void, table_function_supports_projection_pushdown, (void *function, bool supports)) \
    EACH(int, register_table_function, (void *connection, void *function)) \
    EACH(void *, bind_get_extra_info, (void *info)) \
    EACH(void, bind_add_result_column, (void *info, const char *name, void *type)) \
    EACH(void *, init_get_extra_info, (void *info)) \
    EACH(uint64_t, init_get_column_count, (void *info)) \
    EACH(uint64_t, init_get_column_index, (void *info, uint64_t position)) \
    EACH(void, init_set_init_data, (void *info, void *data, void (*destroy)(void *))) \
    EACH(void, init_set_error, (void *info, const char *message)) \
    EACH(void *, function_get_init_data, (void *info)) \
    EACH(void, function_set_error, (void *info, const char *message))
/* clang-format on */

#define DUCKDB_MEMBER(result, name, parameters) result(*name) parameters;

extern struct duckdb {
    DUCKDB_FUNCTIONS(DUCKDB_MEMBER)
} duckdb;

/* An empty database in memory. Zeroed memory is a closed one. */
struct database {
    void *handle;
    void *connection;
};

/* `purpose` starts the error if the library is missing. */
bool database_open(struct database *database, unsigned jobs, const char *purpose,
                   struct error *error);
void database_close(struct database *database);

void sql_add_string(struct text *sql, const char *string);

/* The rows of a statement's result. Zeroed memory is a finished one. */
struct sql_rows {
    struct duck_result result;
    void *chunk;
    size_t row;
    size_t count; /* of the chunk */
    bool is_open;
};

/* `rows` may be NULL, to drop them. */
bool sql_run(struct database *database, const char *sql, struct sql_rows *rows,
             struct error *error);
bool sql_rows_next(struct sql_rows *rows);
void sql_rows_free(struct sql_rows *rows);

/* Of the current row, for columns of these types: BIGINT, VARCHAR and VARCHAR[]. */
bool sql_is_null(const struct sql_rows *rows, size_t column);
int64_t sql_number(const struct sql_rows *rows, size_t column, int64_t if_null);
/* Raw bytes; `data` is NULL for a NULL. */
struct span sql_text(const struct sql_rows *rows, size_t column);
size_t sql_list_count(const struct sql_rows *rows, size_t column);
struct span sql_list_text(const struct sql_rows *rows, size_t column, size_t index);
