/*
 * DuckDB pulls rows and a replay pushes them, so each scan runs its replay on a thread of its own,
 * which hands over one batch at a time.
 */
#include "analysis/sql/samples.h"

#include "base/workers.h"

struct row_batch {
    ARRAY(uint64_t) words; /* of its rows */
    struct arena fleeting;
};

struct scan {
    const struct sample_source *source;
    struct row_plan plan; /* of only the columns that the statement uses */
    struct thread thread;
    bool is_running;
    atomic_bool stop;
    struct row_batch current; /* being read */
    size_t words_read;

    struct lock lock; /* of what follows */
    pthread_cond_t changed;
    struct row_batch waiting;
    bool has_ended;
};

static void free_batch(void *result)
{
    struct row_batch *batch = result;
    array_free(&batch->words);
    arena_free(&batch->fleeting);
}

static size_t size_of_batch(const void *result)
{
    return ((const struct row_batch *)result)->words.count * sizeof(uint64_t);
}

static void exchange(struct row_batch *a, struct row_batch *b)
{
    struct row_batch kept = *a;
    *a = *b;
    *b = kept;
}

static void *start_worker(void *context, const struct row_plan *plan)
{
    (void)plan;
    return context;
}

static void finish_worker(void *worker)
{
    (void)worker;
}

static void keep_row(void *worker, const struct table_row *row, void *result)
{
    const struct row_plan *plan = &((const struct scan *)worker)->plan;
    struct row_batch *batch = result;
    size_t size = row_plan_row_size(plan), end = batch->words.count + size / sizeof(uint64_t);
    array_reserve(&batch->words, end);
    struct table_row *copy = memcpy(batch->words.items + batch->words.count, row, size);
    batch->words.count = end;
    for (size_t i = 0; i < plan->columns.count; i++)
        if (plan->columns.items[i].is_fleeting && copy->values[i].text)
            copy->values[i].text = arena_string(&batch->fleeting, copy->values[i].text);
}

static bool hand_over(void *context, void *result, struct error *error)
{
    (void)error;
    struct scan *scan = context;
    struct row_batch *batch = result;
    LOCKED(&scan->lock);
    while (scan->waiting.words.count && !scan->stop)
        lock_wait(&scan->lock, &scan->changed);
    exchange(batch, &scan->waiting);
    batch->words.count = 0;
    arena_free(&batch->fleeting);
    pthread_cond_broadcast(&scan->changed);
    return true;
}

static void note_end(void *context)
{
    struct scan *scan = context;
    LOCKED(&scan->lock);
    scan->has_ended = true;
    pthread_cond_broadcast(&scan->changed);
}

static bool run_scan(void *context, struct error *error)
{
    struct scan *scan = context;
    struct row_sink sink = {scan,
                            start_worker,
                            keep_row,
                            finish_worker,
                            {hand_over, scan, sizeof(struct row_batch), size_of_batch, free_batch},
                            &scan->stop};
    bool scanned = scan->source->scan(scan->source->context, &scan->plan, &sink, error);
    note_end(scan);
    return scanned;
}

/* False at the end. */
static bool take_batch(struct scan *scan)
{
    scan->current.words.count = scan->words_read = 0;
    LOCKED(&scan->lock);
    while (!scan->waiting.words.count && !scan->has_ended)
        lock_wait(&scan->lock, &scan->changed);
    exchange(&scan->current, &scan->waiting);
    pthread_cond_broadcast(&scan->changed);
    return scan->current.words.count;
}

static void destroy_scan(void *context)
{
    struct scan *scan = context;
    if (scan->is_running) {
        scan->stop = true;
        note_end(scan);
        thread_join(&scan->thread, NULL);
    }
    free_batch(&scan->current);
    free_batch(&scan->waiting);
    array_free(&scan->plan.columns);
    free(scan);
}

static bool start_scan(void *info, struct error *error)
{
    struct scan *scan = NEW(struct scan);
    duckdb.init_set_init_data(info, scan, destroy_scan);
    scan->source = duckdb.init_get_extra_info(info);
    const table_column_list *all = &scan->source->plan->columns;
    scan->plan = *scan->source->plan;
    scan->plan.columns = (table_column_list){0};
    for (uint64_t i = 0; i < duckdb.init_get_column_count(info); i++) {
        /* count(*) asks for a column that does not exist. */
        uint64_t index = duckdb.init_get_column_index(info, i);
        struct table_column any = {"", COLUMN_INTEGER, FROM_SAMPLES};
        array_push(&scan->plan.columns, index < all->count ? all->items[index] : any);
    }
    scan->thread = (struct thread){run_scan, note_end, scan};
    return scan->is_running = thread_start(&scan->thread, error);
}

static void init(void *info)
{
    struct error error;
    if (!memory_guard(start_scan, info, &error))
        duckdb.init_set_error(info, error.message);
}

/* Without a copy: the text outlives the database. */
static void refer_to(struct duck_string *string, const char *text)
{
    size_t size = strlen(text);
    *string = (struct duck_string){(uint32_t)size};
    memcpy((char *)string + offsetof(struct duck_string, start), text,
           size <= DUCK_SHORT_STRING ? size : sizeof string->start);
    if (size > DUCK_SHORT_STRING)
        string->whole = text;
}

/* Rows that follow one another in a batch. */
struct row_run {
    const uint64_t *words;
    size_t stride;
    size_t count;
};

static const struct table_row *row_at(struct row_run rows, size_t index)
{
    return (const void *)(rows.words + index * rows.stride);
}

static bool fill_lists(void *vector, enum column_type type, struct row_run rows)
{
    struct duck_list *lists = duckdb.vector_get_data(vector);
    uint64_t total = 0;
    for (size_t i = 0; i < rows.count; total += lists[i++].count) {
        lists[i] = (struct duck_list){total};
        stack_each (at, row_at(rows, i)->stack)
            lists[i].count++;
    }
    if (duckdb.list_vector_reserve(vector, total) || duckdb.list_vector_set_size(vector, total))
        return false;
    struct duck_string *next = duckdb.vector_get_data(duckdb.list_vector_get_child(vector));
    for (size_t i = 0; i < rows.count; i++)
        stack_each (at, row_at(rows, i)->stack)
            refer_to(next++, stack_item(type, at.site));
    return true;
}

static void fill_values(void *vector, const struct row_plan *plan, size_t index,
                        struct row_run rows)
{
    const struct table_column *column = &plan->columns.items[index];
    void *data = duckdb.vector_get_data(vector);
    for (size_t i = 0; i < rows.count; i++) {
        union value value;
        if (!table_row_value(plan, row_at(rows, i), index, &value)) {
            duckdb.vector_ensure_validity_writable(vector);
            duckdb.vector_get_validity(vector)[i / 64] &= ~(UINT64_C(1) << i % 64);
        } else if (column->type != COLUMN_TEXT) {
            ((uint64_t *)data)[i] = value.number / (column->type == COLUMN_TIMESTAMP ? 1000 : 1);
        } else if (column->is_fleeting) {
            duckdb.vector_assign_string_element(vector, i, value.text);
        } else {
            refer_to((struct duck_string *)data + i, value.text);
        }
    }
}

static void fill(void *info, void *chunk)
{
    struct scan *scan = duckdb.function_get_init_data(info);
    if (scan->words_read == scan->current.words.count && !take_batch(scan)) {
        struct error error;
        if (scan->is_running && !thread_join(&scan->thread, &error))
            duckdb.function_set_error(info, error.message);
        scan->is_running = false;
        duckdb.data_chunk_set_size(chunk, 0);
        return;
    }
    struct row_run rows = {scan->current.words.items + scan->words_read,
                           row_plan_row_size(&scan->plan) / sizeof(uint64_t)};
    rows.count = MIN((scan->current.words.count - scan->words_read) / rows.stride,
                     (size_t)duckdb.vector_size());
    scan->words_read += rows.count * rows.stride;
    for (size_t i = 0; i < scan->plan.columns.count; i++) {
        const struct table_column *column = &scan->plan.columns.items[i];
        void *vector = duckdb.data_chunk_get_vector(chunk, i);
        if (column->source != FROM_STACK)
            fill_values(vector, &scan->plan, i, rows);
        else if (!fill_lists(vector, column->type, rows))
            duckdb.function_set_error(info, "out of memory");
    }
    duckdb.data_chunk_set_size(chunk, rows.count);
}

static void bind(void *info)
{
    static const enum duck_type types[] = {DUCK_BIGINT,  DUCK_UBIGINT, DUCK_TIMESTAMP_TZ,
                                           DUCK_VARCHAR, DUCK_VARCHAR, DUCK_VARCHAR};
    const struct sample_source *source = duckdb.bind_get_extra_info(info);
    array_each (column, &source->plan->columns) {
        void *type = duckdb.create_logical_type(types[column->type]);
        void *list = column->source == FROM_STACK ? duckdb.create_list_type(type) : NULL;
        duckdb.bind_add_result_column(info, column->name, list ? list : type);
        duckdb.destroy_logical_type(&list);
        duckdb.destroy_logical_type(&type);
    }
}

/* DuckDB takes a path for a pattern, and one that starts with a scheme for a URL. */
static void add_paths(struct text *sql, const string_list *paths)
{
    array_each (path, paths) {
        AUTO_TEXT struct text literal = {0};
        text_add(&literal, **path == '/' ? "" : "./");
        for (const char *at = *path; *at; at++)
            text_format(&literal, strchr("*?[", *at) ? "[%c]" : "%c", *at);
        text_add(sql, path > paths->items ? ", " : "[");
        sql_add_string(sql, text_string(&literal));
    }
    text_add_char(sql, ']');
}

void sql_add_parquet_files(struct text *sql, const string_list *paths)
{
    text_add(sql, "read_parquet(");
    add_paths(sql, paths);
    text_add(sql, ", union_by_name = true)");
}

bool database_check_parquet(struct database *database, const string_list *paths,
                            struct error *error)
{
    AUTO_TEXT struct text sql = {0};
    text_add(&sql, "SELECT file_name FROM parquet_kv_metadata(");
    add_paths(&sql, paths);
    text_add(&sql, ") WHERE key = 'perfatlas_schema' AND value <> '" TABLE_SCHEMA_VERSION "'");
    AUTO(sql_rows_free) struct sql_rows rows = {0};
    struct error why;
    if (!sql_run(database, text_string(&sql), &rows, &why))
        return failure(error, "%.900s; export it again, or leave it out", why.message);
    if (!sql_rows_next(&rows))
        return true;
    struct span path = sql_text(&rows, 0);
    return failure(
        error, "%.*s has a later schema than version " TABLE_SCHEMA_VERSION "; upgrade perfatlas",
        (int)path.size, path.data);
}

bool database_add_samples(struct database *database, const struct sample_source *source,
                          struct error *error)
{
    AUTO_TEXT struct text sql = {0};
    text_add(&sql, "CREATE VIEW samples AS ");
    if (source->plan) {
        void *function = duckdb.create_table_function();
        duckdb.table_function_set_name(function, "recorded_samples");
        duckdb.table_function_set_extra_info(function, (void *)source, NULL);
        duckdb.table_function_set_bind(function, bind);
        duckdb.table_function_set_init(function, init);
        duckdb.table_function_set_function(function, fill);
        duckdb.table_function_supports_projection_pushdown(function, true);
        duckdb.register_table_function(database->connection, function);
        duckdb.destroy_table_function(&function);
        text_add(&sql, "FROM recorded_samples()");
    }
    if (source->parquet_paths->count) {
        if (!database_check_parquet(database, source->parquet_paths, error))
            return false;
        text_add(&sql, source->plan ? " UNION ALL BY NAME FROM " : "FROM ");
        sql_add_parquet_files(&sql, source->parquet_paths);
    }
    return sql_run(database, text_string(&sql), NULL, error);
}

bool database_write_parquet(struct database *database, int descriptor, struct error *error)
{
    /* A row group is held in memory, and its stacks are long. */
    AUTO_FREE char *sql = memory_format(
        "COPY samples TO '/proc/self/fd/%d' (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false, "
        "ROW_GROUP_SIZE 32768, KV_METADATA {perfatlas_schema: '" TABLE_SCHEMA_VERSION "'})",
        descriptor);
    return sql_run(database, sql, NULL, error);
}
