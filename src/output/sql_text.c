#include "output/sql_text.h"

#include "base/lines.h"
#include "output/table_text.h"

struct answer_column {
    const char *name;
    bool is_number;
    size_t width;
};

struct answer {
    struct text_writer *writer;
    ARRAY(struct answer_column) columns;
    string_list cells; /* of a table: row after row */
    struct sql_rows rows;
    struct arena arena;
};

static void answer_free(struct answer *answer)
{
    array_free(&answer->columns);
    array_free(&answer->cells);
    sql_rows_free(&answer->rows);
    arena_free(&answer->arena);
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

static bool is_number_type(struct span type)
{
    static const char *const parts[] = {"INT", "DOUBLE", "FLOAT", "DECIMAL"};
    AUTO_FREE char *name = memory_format("%.*s", (int)type.size, type.data);
    bool is_plain = !strpbrk(name, "[\"'") && !strchr(name, ' ') && !starts_with(name, "INTERVAL");
    for (size_t i = 0; is_plain && i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

static void read_columns(struct answer *answer)
{
    while (sql_rows_next(&answer->rows)) {
        struct span name = sql_text(&answer->rows, 0);
        struct answer_column column = {printable_copy(&answer->arena, name.data, name.size),
                                       is_number_type(sql_text(&answer->rows, 1))};
        column.width = count_characters(column.name);
        array_push(&answer->columns, column);
    }
    sql_rows_free(&answer->rows);
}

static bool write_json(struct answer *answer, bool as_array, struct error *error)
{
    struct text *out = &answer->writer->text;
    size_t count = 0;
    for (; sql_rows_next(&answer->rows); count++) {
        struct span row = sql_text(&answer->rows, 0);
        if (as_array)
            text_add(out, count ? ",\n" : "[\n");
        text_add_bytes(out, row.data, row.size);
        text_add(out, as_array ? "" : "\n");
        if (!text_writer_flush_if_full(answer->writer, error))
            return false;
    }
    if (as_array)
        text_add(out, count ? "\n]\n" : "[]\n");
    return true;
}

static bool write_csv(struct answer *answer, struct error *error)
{
    struct text *out = &answer->writer->text;
    AUTO_TEXT struct text cell = {0};
    for (size_t i = 0; i < answer->columns.count; i++) {
        csv_add_text(out, answer->columns.items[i].name);
        text_add_char(out, i + 1 < answer->columns.count ? ',' : '\n');
    }
    while (sql_rows_next(&answer->rows)) {
        for (size_t i = 0; i < answer->columns.count; i++) {
            struct span value = sql_text(&answer->rows, i);
            cell.size = 0;
            text_add_printable(&cell, value.data, value.size);
            if (answer->columns.items[i].is_number)
                text_add(out, text_string(&cell));
            else if (value.data)
                csv_add_text(out, text_string(&cell));
            text_add_char(out, i + 1 < answer->columns.count ? ',' : '\n');
        }
        if (!text_writer_flush_if_full(answer->writer, error))
            return false;
    }
    return true;
}

static void add_cell(struct answer *answer, size_t index, const char *text)
{
    struct text *out = &answer->writer->text;
    const struct answer_column *column = &answer->columns.items[index];
    bool is_last = index + 1 == answer->columns.count;
    size_t gap = column->width - MIN(column->width, count_characters(text));
    text_repeat(out, ' ', column->is_number ? gap : 0);
    text_add(out, text);
    text_repeat(out, ' ', column->is_number || is_last ? 0 : gap);
    text_add(out, is_last ? "\n" : "  ");
}

static bool write_table(struct answer *answer, struct error *error)
{
    /* A few long names should not push the next column off the screen for every row. */
    enum { WIDEST_PADDING = 60 };
    size_t count = answer->columns.count;
    while (sql_rows_next(&answer->rows))
        for (size_t i = 0; i < count; i++) {
            struct span value = sql_text(&answer->rows, i);
            const char *cell =
                value.data ? printable_copy(&answer->arena, value.data, value.size) : "NULL";
            size_t *width = &answer->columns.items[i].width;
            *width = MAX(*width, MIN(count_characters(cell), WIDEST_PADDING));
            array_push(&answer->cells, cell);
        }
    for (size_t i = 0; i < count; i++)
        add_cell(answer, i, answer->columns.items[i].name);
    for (size_t i = 0; i < count; i++) {
        text_repeat(&answer->writer->text, '-', answer->columns.items[i].width);
        text_add(&answer->writer->text, i + 1 < count ? "  " : "\n");
    }
    for (size_t i = 0; count && i < answer->cells.count; i++) {
        add_cell(answer, i % count, answer->cells.items[i]);
        if (!text_writer_flush_if_full(answer->writer, error))
            return false;
    }
    return true;
}

bool write_answer(struct text_writer *writer, struct database *database, const char *statement,
                  enum answer_format format, struct error *error)
{
    AUTO(answer_free) struct answer answer = {writer};
    /* DuckDB turns values of any type into text, if the query is wrapped in one that asks it to. */
    AUTO_TEXT struct text query = {0};
    text_add(&query, "query(");
    sql_add_string(&query, statement);
    text_add(&query, ") AS answer");
    AUTO_FREE char *describe = memory_format("DESCRIBE FROM %s", text_string(&query));
    if (!sql_run(database, describe, &answer.rows, NULL))
        return sql_run(database, statement, NULL, error);
    read_columns(&answer);

    bool is_json = format == ANSWER_JSON || format == ANSWER_JSON_LINES;
    AUTO_FREE char *as_text =
        memory_format("SELECT %s::VARCHAR FROM %s", is_json ? "to_json(answer)" : "COLUMNS(*)",
                      text_string(&query));
    if (!sql_run(database, as_text, &answer.rows, error))
        return false;
    bool written = is_json                ? write_json(&answer, format == ANSWER_JSON, error)
                   : format == ANSWER_CSV ? write_csv(&answer, error)
                                          : write_table(&answer, error);
    return written && text_writer_flush(writer, error);
}
