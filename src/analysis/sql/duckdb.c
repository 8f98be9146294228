#include "analysis/sql/duckdb.h"

#include "base/library.h"

#include <unistd.h>

struct duckdb duckdb;

#define NAME(result, name, parameters) LIBRARY_NAME(name)

static struct library library = {"libduckdb.so", &duckdb, "duckdb_", DUCKDB_FUNCTIONS(NAME),
                                 "PERFATLAS_DUCKDB"};

bool database_open(struct database *database, unsigned jobs, const char *purpose,
                   struct error *error)
{
    if (!library_load(&library))
        return failure(error,
                       "%s needs DuckDB's library, version 1.3 or later. Run micromamba create -p "
                       "~/duckdb -c conda-forge libduckdb, and set "
                       "PERFATLAS_DUCKDB=~/duckdb/lib/libduckdb.so. export --format csv and jsonl "
                       "need no library",
                       purpose);
    const char *folder = getenv("TMPDIR");
    AUTO_FREE char *spill =
        memory_format("%s/perfatlas-sql-%d", folder && *folder ? folder : "/tmp", (int)getpid());
    AUTO_FREE char *threads = memory_format("%u", jobs);
    const char *const settings[][2] = {
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"temp_directory", spill},
        {"threads", threads},
    };
    void *config = NULL;
    char *why = NULL;
    bool failed = duckdb.create_config(&config);
    for (size_t i = 0; !failed && i < COUNT_OF(settings); i++)
        failed = duckdb.set_config(config, settings[i][0], settings[i][1]);
    failed = failed || duckdb.open_ext(NULL, &database->handle, config, &why) ||
             duckdb.connect(database->handle, &database->connection);
    duckdb.destroy_config(&config);
    if (failed)
        error_set(error, ERROR_FAILURE, "DuckDB cannot start: %s",
                  why ? why : "it refuses a setting");
    duckdb.free(why);
    return !failed;
}

void database_close(struct database *database)
{
    if (!database->handle)
        return;
    duckdb.disconnect(&database->connection);
    duckdb.close(&database->handle);
}

void sql_add_string(struct text *sql, const char *string)
{
    text_add_char(sql, '\'');
    for (; *string; string++)
        text_repeat(sql, *string, *string == '\'' ? 2 : 1);
    text_add_char(sql, '\'');
}

bool sql_run(struct database *database, const char *sql, struct sql_rows *rows, struct error *error)
{
    AUTO(sql_rows_free) struct sql_rows dropped = {0};
    rows = rows ? rows : &dropped;
    *rows = (struct sql_rows){.is_open = true};
    if (!duckdb.query(database->connection, sql, &rows->result))
        return true;
    /* A blank line comes before its copy of the statement. */
    const char *why = duckdb.result_error(&rows->result);
    const char *end = why ? strstr(why, "\n\nLINE") : NULL;
    error_set(error, ERROR_FAILURE, "%.*s", end ? (int)(end - why) : INT16_MAX,
              why ? why : "DuckDB failed");
    for (char *at = error ? error->message : NULL; at && (at = strchr(at, '\n'));)
        *at = ' ';
    return false;
}

bool sql_rows_next(struct sql_rows *rows)
{
    for (rows->row++; rows->row >= rows->count; rows->row = 0) {
        duckdb.destroy_data_chunk(&rows->chunk);
        rows->chunk = duckdb.fetch_chunk(rows->result);
        if (!rows->chunk)
            return false;
        rows->count = (size_t)duckdb.data_chunk_get_size(rows->chunk);
    }
    return true;
}

void sql_rows_free(struct sql_rows *rows)
{
    if (!rows->is_open)
        return;
    duckdb.destroy_data_chunk(&rows->chunk);
    duckdb.destroy_result(&rows->result);
    rows->is_open = false;
}

static bool is_null(void *vector, size_t row)
{
    const uint64_t *validity = duckdb.vector_get_validity(vector);
    return validity && !(validity[row / 64] >> row % 64 & 1);
}

static void *vector_of(const struct sql_rows *rows, size_t column)
{
    return duckdb.data_chunk_get_vector(rows->chunk, column);
}

bool sql_is_null(const struct sql_rows *rows, size_t column)
{
    return is_null(vector_of(rows, column), rows->row);
}

int64_t sql_number(const struct sql_rows *rows, size_t column, int64_t if_null)
{
    const int64_t *numbers = duckdb.vector_get_data(vector_of(rows, column));
    return sql_is_null(rows, column) ? if_null : numbers[rows->row];
}

static struct span text_at(void *vector, size_t row)
{
    if (is_null(vector, row))
        return (struct span){0};
    const struct duck_string *string = (struct duck_string *)duckdb.vector_get_data(vector) + row;
    const char *own = (const char *)string + offsetof(struct duck_string, start);
    return (struct span){(const uint8_t *)(string->size <= DUCK_SHORT_STRING ? own : string->whole),
                         string->size};
}

struct span sql_text(const struct sql_rows *rows, size_t column)
{
    return text_at(vector_of(rows, column), rows->row);
}

static struct duck_list list_at(const struct sql_rows *rows, size_t column)
{
    const struct duck_list *lists = duckdb.vector_get_data(vector_of(rows, column));
    return sql_is_null(rows, column) ? (struct duck_list){0} : lists[rows->row];
}

size_t sql_list_count(const struct sql_rows *rows, size_t column)
{
    return (size_t)list_at(rows, column).count;
}

struct span sql_list_text(const struct sql_rows *rows, size_t column, size_t index)
{
    struct duck_list list = list_at(rows, column);
    if (index >= list.count)
        return (struct span){0};
    return text_at(duckdb.list_vector_get_child(vector_of(rows, column)),
                   (size_t)list.offset + index);
}
