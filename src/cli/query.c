#include "cli/tables.h"
#include "output/sql_text.h"

struct query_settings {
    const char *format;
    struct table_settings table;
};

static const struct flag flags[] = {
    {"format", 0, FLAG_STRING, offsetof(struct query_settings, format), "FORMAT",
     "table, csv, json or jsonl (default: as the -o file ends, else table)"},
    TABLE_FLAGS(offsetof(struct query_settings, table)),
    {0},
};

static bool choose_format(const char *name, const char *path, enum answer_format *format,
                          struct error *error)
{
    static const char *const names[] = {"table", "csv", "json", "jsonl"};
    const char *ending = path && strrchr(path, '.') ? strrchr(path, '.') + 1 : NULL;
    int index = INDEX_OF(names, name ? name : ending);
    *format = index < 0 ? ANSWER_TABLE : (enum answer_format)index;
    return index >= 0 || !name ||
           usage_failure(error, "--format: '%s' is not table, csv, json or jsonl", name);
}

static bool run(struct invocation *invocation, void *given, struct error *error)
{
    const struct query_settings *settings = given;
    if (invocation->arguments.count != 1)
        return usage_failure(error, "query takes one statement, in quotes: perfatlas query 'SELECT "
                                    "count(*) FROM samples'; give recordings with -i");
    enum answer_format format;
    AUTO(table_inputs_close) struct table_inputs inputs = {invocation};
    return choose_format(settings->format, invocation->output_path, &format, error) &&
           table_inputs_open(&inputs, &settings->table, true, "query", error) &&
           write_answer(&invocation->out, &inputs.database, invocation->arguments.items[0], format,
                        error);
}

const struct command query_command = {
    .name = "query",
    .summary = "answer a question in SQL",
    .arguments = "STATEMENT",
    .description =
        "Runs DuckDB's SQL on the table `samples`, which has a row for each sample of the\n"
        "recordings, bundles and Parquet files that -i names. A folder stands for all\n"
        "those below it. `DESCRIBE samples` lists the columns.",
    .examples =
        "perfatlas query 'SELECT sym, sum(period) FROM samples GROUP BY 1 ORDER BY 2 DESC'\n"
        "# Who calls malloc, on each machine\n"
        "perfatlas query -i bundles/ \"SELECT host, stack[2], count(*) FROM samples "
        "WHERE sym = 'malloc' GROUP BY ALL\"\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_STACKS | FLAGS_OUTPUT,
    .many_inputs = true,
    .flags = flags,
    .settings_size = sizeof(struct query_settings),
    .run = run,
};
