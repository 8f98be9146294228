#include "output/table_text.h"

#include "base/json.h"
#include "base/lines.h"

#include <time.h>

void csv_add_text(struct text *out, const char *text)
{
    char first = text[strspn(text, " ")];
    bool is_formula = first && strchr("=+-@\t\r", first);
    bool is_quoted = !*text || strpbrk(text, "\",;\t\r\n");
    text_add(out, is_quoted ? "\"" : "");
    text_add(out, is_formula ? "'" : "");
    for (size_t plain; text[plain = strcspn(text, "\"")]; text += plain + 1) {
        text_add_bytes(out, text, plain + 1);
        text_add_char(out, '"');
    }
    text_add(out, text);
    text_add(out, is_quoted ? "\"" : "");
}

void csv_add_header(struct text *out, const table_column_list *columns)
{
    array_each (column, columns) {
        text_add(out, column > columns->items ? "," : "");
        csv_add_text(out, column->name);
    }
    text_add_char(out, '\n');
}

static void json_add_text(struct text *out, const char *text)
{
    text_add_json(out, json_string_nocheck(text));
}

/* A list in CSV is a quoted JSON array, so the quotes of its items are doubled. */
static void csv_add_item(struct text *out, const char *text)
{
    AUTO_TEXT struct text json = {0};
    json_add_text(&json, text);
    for (size_t i = 0; i < json.size; i++)
        text_repeat(out, json.data[i], json.data[i] == '"' ? 2 : 1);
}

/* Each lasting text is escaped once. */
struct escapes {
    void (*add)(struct text *out, const char *text);
    struct table known; /* of spans, by the address of the text */
};

struct row_printer {
    const struct row_plan *plan;
    bool is_json;
    struct escapes texts;
    struct escapes items;
    struct span *starts; /* by column: what comes before its value */
    struct text scratch;
    struct arena arena;
};

static struct span keep_scratch(struct row_printer *printer)
{
    struct text *scratch = &printer->scratch;
    struct span kept = {arena_copy(&printer->arena, scratch->data, scratch->size), scratch->size};
    scratch->size = 0;
    return kept;
}

static void add_lasting(struct text *out, struct row_printer *printer, struct escapes *escapes,
                        const char *text)
{
    struct span *escaped = table_get(&escapes->known, (uintptr_t)text);
    if (!escaped) {
        escapes->add(&printer->scratch, text);
        escaped = ARENA_NEW(&printer->arena, struct span);
        *escaped = keep_scratch(printer);
        table_add(&escapes->known, (uintptr_t)text, escaped);
    }
    text_add_bytes(out, escaped->data, escaped->size);
}

static void add_list(struct text *out, struct row_printer *printer, enum column_type type,
                     const struct stack *stack)
{
    text_add(out, printer->is_json ? "[" : "\"[");
    stack_each (at, stack) {
        add_lasting(out, printer, &printer->items, stack_item(type, at.site));
        text_add_char(out, ',');
    }
    out->size--;
    text_add(out, printer->is_json ? "]" : "]\"");
}

static void add_timestamp(struct text *out, uint64_t nanoseconds, const char *quote)
{
    time_t seconds = (time_t)(nanoseconds / NANOSECONDS_PER_SECOND);
    struct tm parts;
    char date[32];
    strftime(date, sizeof date, "%FT%T", gmtime_r(&seconds, &parts));
    text_format(out, "%s%s.%06" PRIu64 "Z%s", quote, date,
                nanoseconds % NANOSECONDS_PER_SECOND / 1000, quote);
}

static void add_row(void *worker, const struct table_row *row, void *result)
{
    struct row_printer *printer = worker;
    struct text *out = result;
    for (size_t i = 0; i < printer->plan->columns.count; i++) {
        const struct table_column *column = &printer->plan->columns.items[i];
        union value value;
        text_add_bytes(out, printer->starts[i].data, printer->starts[i].size);
        if (column->source == FROM_STACK)
            add_list(out, printer, column->type, row->stack);
        else if (!table_row_value(printer->plan, row, i, &value))
            text_add(out, printer->is_json ? "null" : "");
        else if (column->type == COLUMN_INTEGER)
            text_add_signed(out, (int64_t)value.number, 0);
        else if (column->type == COLUMN_UNSIGNED)
            text_add_unsigned(out, value.number, 0);
        else if (column->type == COLUMN_TIMESTAMP)
            add_timestamp(out, value.number, printer->is_json ? "\"" : "");
        else if (column->source == FROM_KINDS)
            text_format(out, printer->is_json ? "\"%s\"" : "%s", value.text);
        else if (column->is_fleeting)
            printer->texts.add(out, value.text);
        else
            add_lasting(out, printer, &printer->texts, value.text);
    }
    text_add(out, printer->is_json ? "}\n" : "\n");
}

static void *start_printer(const struct row_plan *plan, bool is_json)
{
    struct row_printer *printer = NEW_APART(struct row_printer);
    *printer = (struct row_printer){plan,
                                    is_json,
                                    {is_json ? json_add_text : csv_add_text},
                                    {is_json ? json_add_text : csv_add_item}};
    printer->starts = arena_new(&printer->arena, plan->columns.count, sizeof *printer->starts);
    for (size_t i = 0; i < plan->columns.count; i++) {
        text_add(&printer->scratch, i ? "," : is_json ? "{" : "");
        if (is_json) {
            json_add_text(&printer->scratch, plan->columns.items[i].name);
            text_add_char(&printer->scratch, ':');
        }
        printer->starts[i] = keep_scratch(printer);
    }
    return printer;
}

static void *start_json(void *context, const struct row_plan *plan)
{
    (void)context;
    return start_printer(plan, true);
}

static void *start_csv(void *context, const struct row_plan *plan)
{
    (void)context;
    return start_printer(plan, false);
}

static void finish_printer(void *worker)
{
    struct row_printer *printer = worker;
    table_free(&printer->texts.known);
    table_free(&printer->items.known);
    text_free(&printer->scratch);
    arena_free(&printer->arena);
    free(printer);
}

struct row_sink json_lines_sink(struct text_writer *writer)
{
    return (struct row_sink){NULL, start_json, add_row, finish_printer, text_writer_stage(writer)};
}

struct row_sink csv_sink(struct text_writer *writer)
{
    return (struct row_sink){NULL, start_csv, add_row, finish_printer, text_writer_stage(writer)};
}
