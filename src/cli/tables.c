#include "cli/tables.h"

#include "base/file.h"
#include "base/lines.h"
#include "cli/inputs.h"
#include "output/table_text.h"

#include <unistd.h>

static bool can_be_read_again(const char *path)
{
    struct stat status;
    return !same_string(path, "-") && !stat(path, &status) && !S_ISFIFO(status.st_mode);
}

/* Only the first scan's warnings count, since each would give the same. */
static struct session *open_for_scan(struct table_inputs *inputs, size_t index, bool is_first,
                                     struct error *error)
{
    const char *path = inputs->recordings.items[index];
    LOCKED(&inputs->lock);
    if (is_first)
        return inputs->open.items[index] ? inputs->open.items[index]
                                         : invocation_open(inputs->invocation, path, error);
    if (can_be_read_again(path))
        return session_open(path, &inputs->invocation->session, error);
    error_set(error, ERROR_FAILURE,
              "%s is a pipe, which this query would read twice; start it with WITH s AS "
              "MATERIALIZED (FROM samples), or save the recording to a file",
              path);
    return NULL;
}

static bool claim_first_scan(struct table_inputs *inputs)
{
    LOCKED(&inputs->lock);
    bool is_first = !inputs->was_scanned;
    inputs->was_scanned = true;
    return is_first;
}

static bool scan(void *context, const struct row_plan *plan, const struct row_sink *sink,
                 struct error *error)
{
    struct table_inputs *inputs = context;
    struct replay_options options = inputs->invocation->replay;
    options.filter.is_of_merge = inputs->recordings.count > 1;
    bool is_first = claim_first_scan(inputs), scanned = true;
    for (size_t i = 0; scanned && i < inputs->recordings.count && !(sink->stop && *sink->stop);
         i++) {
        struct session *session = open_for_scan(inputs, i, is_first, error);
        AUTO(tally_free) struct tally tally = {0};
        scanned = session && replay_rows(session, &options, plan, sink, &tally, error);
        LOCKED(&inputs->lock);
        if (!is_first) {
            session_close(session);
        } else if (scanned) {
            invocation_account(inputs->invocation, session, &tally);
            if (options.filter.is_of_merge)
                invocation_close(inputs->invocation, session);
        }
    }
    return scanned;
}

static bool learn_columns(struct table_inputs *inputs, bool all_fields, struct error *error)
{
    AUTO_ARRAY string_list events = {0};
    array_each (path, &inputs->recordings) {
        bool stays_open = inputs->recordings.count == 1 || !can_be_read_again(*path);
        struct session *session = stays_open
                                      ? invocation_open(inputs->invocation, *path, error)
                                      : session_open(*path, &inputs->invocation->session, error);
        if (!session)
            break;
        schema_add_recorded(&inputs->schema, resolver_context(session->resolver), all_fields);
        for (size_t i = 0; i < recording_event_count(session->recording); i++) {
            uint32_t known = inputs->sites.strings.count;
            const char *name =
                intern_string(&inputs->sites.strings, recording_event(session->recording, i)->name);
            if (interned_id(name) == known)
                array_push(&events, name);
        }
        array_push(&inputs->open, stays_open ? session : NULL);
        if (!stays_open)
            session_close(session);
    }
    return inputs->open.count == inputs->recordings.count &&
           (inputs->recordings.count < 2 ||
            filter_check_events(&inputs->invocation->replay.filter, &events, NULL, error));
}

static bool choose_columns(struct table_inputs *inputs, const string_list *names,
                           struct error *error)
{
    table_column_list *chosen = &inputs->plan.columns;
    AUTO_TEXT struct text known = {0};
    array_each (column, &inputs->schema.columns) {
        text_format(&known, "%s%s", known.size ? ", " : "", column->name);
        if (!names->count)
            array_push(chosen, *column);
    }
    array_each (name, names) {
        const struct table_column *column = schema_find(&inputs->schema, *name);
        if (!column)
            return usage_failure(error, "--fields: there is no column '%s'; the columns are %s",
                                 *name, text_string(&known));
        if (!schema_find(&(struct table_schema){*chosen}, *name))
            array_push(chosen, *column);
    }
    /* Whoever gives a label wants it in the table. */
    array_each (column, &inputs->schema.columns)
        if (column->source == FROM_LABEL &&
            !schema_find(&(struct table_schema){*chosen}, column->name))
            array_push(chosen, *column);
    return true;
}

static bool read_settings(struct table_inputs *inputs, const struct table_settings *settings,
                          struct error *error)
{
    const char *interval = settings->aggregate;
    if (interval &&
        (!parse_time(span_of_string(interval), &inputs->plan.interval) || !inputs->plan.interval))
        return usage_failure(error, "--aggregate %s: expected seconds, such as 10 or 0.5",
                             interval);
    array_each (label, &settings->labels)
        if (!schema_add_label(&inputs->schema, *label, error))
            return false;
    schema_add_usual(&inputs->schema);
    array_each (path, &inputs->invocation->inputs)
        array_push(is_parquet_file(*path) ? &inputs->parquet_paths : &inputs->recordings, *path);
    bool changes_rows = interval || settings->labels.count ||
                        memcmp(&inputs->invocation->replay.filter, &(struct filter_options){0},
                               offsetof(struct filter_options, is_of_merge)) != 0;
    return !inputs->parquet_paths.count || !changes_rows ||
           usage_failure(error,
                         "%s is a table already, to which filters, --label and --aggregate do "
                         "not apply here; say it in SQL, with perfatlas query",
                         inputs->parquet_paths.items[0]);
}

bool table_inputs_open(struct table_inputs *inputs, const struct table_settings *settings,
                       bool all_fields, const char *sql_purpose, struct error *error)
{
    struct invocation *invocation = inputs->invocation;
    inputs->plan = (struct row_plan){.with_inlined = !invocation->replay.no_inline,
                                     .sites = &inputs->sites,
                                     .stacks = &inputs->stacks};
    if (!read_settings(inputs, settings, error))
        return false;
    /* Its idle threads spin while one reads a recording, and take cores from our workers. */
    unsigned jobs = inputs->parquet_paths.count ? invocation->out.jobs : 1;
    /* DuckDB comes first: it brings its own C++ library, which must be the one that is loaded. */
    if ((sql_purpose && !database_open(&inputs->database, jobs, sql_purpose, error)) ||
        !learn_columns(inputs, all_fields || settings->columns.count, error) ||
        !choose_columns(inputs, &settings->columns, error))
        return false;
    inputs->source = (struct sample_source){inputs->recordings.count ? &inputs->plan : NULL, scan,
                                            inputs, &inputs->parquet_paths};
    return !sql_purpose || database_add_samples(&inputs->database, &inputs->source, error);
}

void table_inputs_close(struct table_inputs *inputs)
{
    database_close(&inputs->database);
    schema_free(&inputs->schema);
    array_free(&inputs->plan.columns);
    site_table_free(&inputs->sites);
    stack_table_free(&inputs->stacks);
    array_free(&inputs->recordings);
    array_free(&inputs->parquet_paths);
    array_free(&inputs->open);
}

/* DuckDB writes by path, so the file is made in TMPDIR and then takes the way of all output. */
static bool write_parquet(struct table_inputs *inputs, struct error *error)
{
    enum { PIECE_SIZE = 1 << 16 };
    int scratch = file_open_scratch(error);
    if (scratch < 0)
        return false;
    bool written = database_write_parquet(&inputs->database, scratch, error);
    struct text_writer *out = &inputs->invocation->out;
    for (ssize_t size;
         written && (size = read(scratch, text_room(&out->text, PIECE_SIZE), PIECE_SIZE));) {
        out->text.size += (size_t)MAX(size, 0);
        written = size > 0 ? text_writer_flush(out, error)
                           : failure(error, "cannot read the table back from TMPDIR");
    }
    close(scratch);
    return written;
}

bool export_table(struct invocation *invocation, const char *format,
                  const struct table_settings *settings, struct error *error)
{
    bool is_parquet = same_string(format, "parquet"), is_csv = same_string(format, "csv");
    if (is_parquet && invocation_on_terminal(invocation))
        return usage_failure(error,
                             "Parquet is not text; write it to a file with -o samples.parquet");
    array_each (path, &invocation->inputs)
        if (is_parquet_file(*path))
            return usage_failure(error, "%s is a table already; convert it with perfatlas query",
                                 *path);
    AUTO(table_inputs_close) struct table_inputs inputs = {invocation};
    if (!table_inputs_open(&inputs, settings, false, is_parquet ? "Parquet" : NULL, error))
        return false;
    if (is_parquet)
        return write_parquet(&inputs, error);
    if (is_csv)
        csv_add_header(&invocation->out.text, &inputs.plan.columns);
    struct row_sink sink = (is_csv ? csv_sink : json_lines_sink)(&invocation->out);
    return text_writer_flush(&invocation->out, error) && scan(&inputs, &inputs.plan, &sink, error);
}
