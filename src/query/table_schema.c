#include "query/table.h"

#include <strings.h>

static const struct table_column own_columns[] = {
    {"samples", COLUMN_INTEGER, FROM_SAMPLES},
    {"period", COLUMN_INTEGER, FROM_PERIOD},
    {"stack", COLUMN_STACK_NAMES, FROM_STACK},
    {"stack_dso", COLUMN_STACK_OBJECTS, FROM_STACK},
    {"stack_kind", COLUMN_TEXT, FROM_KINDS, .is_fleeting = true},
};

static const char *const usual_names[] = {
    "recording", "host",   "arch",   "event",     "time",       "wall_time", "pid", "tid",
    "comm",      "cpu",    "cgroup", "samples",   "period",     "sym",       "dso", "build_id",
    "srcline",   "reason", "stack",  "stack_dso", "stack_kind", "stack_end",
};

/* SQL does not tell case apart. */
const struct table_column *schema_find(const struct table_schema *schema, const char *name)
{
    array_each (column, &schema->columns)
        if (!strcasecmp(column->name, name))
            return column;
    return NULL;
}

static const struct table_column *own_column(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(own_columns); i++)
        if (!strcasecmp(own_columns[i].name, name))
            return &own_columns[i];
    return NULL;
}

static bool is_built_in(const char *name)
{
    const struct field *field;
    for (size_t i = 0; (field = field_at_index(i)); i++)
        if (field->name && !strcasecmp(field->name, name))
            return true;
    return own_column(name);
}

static struct table_column column_of(const struct field *field)
{
    struct table_column column = {field->name, COLUMN_TEXT, FROM_FIELD, field};
    if (field == field_named("wall_time"))
        column.type = COLUMN_TIMESTAMP;
    else if (field->type == VALUE_SIGNED || field == field_named("time"))
        column.type = COLUMN_INTEGER;
    else if (field->type == VALUE_UNSIGNED)
        column.type = COLUMN_UNSIGNED;
    /* The others are read once for each site or recording, or live as long as that. */
    column.is_fleeting = field->type == VALUE_TEXT && field->scope == OF_SAMPLE &&
                         !field->is_of_recording && field != field_named("event");
    return column;
}

bool schema_add_label(struct table_schema *schema, const char *label, struct error *error)
{
    size_t length =
        strspn(label, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    const char *key = arena_copy(&schema->arena, label, length);
    if (!length || label[length] != '=')
        return usage_failure(
            error, "--label %s: expected KEY=VALUE, with letters, digits and _ in KEY", label);
    if (is_built_in(key) || schema_find(schema, key))
        return usage_failure(error, "--label %s: there is a column %s already; choose another key",
                             label, key);
    const char *value = label + length + 1;
    array_push(&schema->columns, (struct table_column){key, COLUMN_TEXT, FROM_LABEL,
                                                       .label = printable_copy(
                                                           &schema->arena, value, strlen(value))});
    return true;
}

void schema_add_usual(struct table_schema *schema)
{
    table_column_list labels = schema->columns;
    schema->columns = (table_column_list){0};
    for (size_t i = 0; i < COUNT_OF(usual_names); i++) {
        const struct table_column *own = own_column(usual_names[i]);
        array_push(&schema->columns, own ? *own : column_of(field_named(usual_names[i])));
    }
    array_each (label, &labels)
        array_push(&schema->columns, *label);
    array_free(&labels);
}

/* A tracepoint's field may be declared otherwise in another recording. */
static void reconcile(struct table_schema *schema, struct table_column *known,
                      struct table_column other)
{
    if (known->type == other.type || !known->field || !known->field->is_of_tracepoints)
        return;
    struct field *field = ARENA_CLONE(&schema->arena, known->field);
    field->type =
        known->type == COLUMN_TEXT || other.type == COLUMN_TEXT ? VALUE_TEXT : VALUE_SIGNED;
    const char *name = known->name;
    *known = column_of(field);
    known->name = name;
}

void schema_add_recorded(struct table_schema *schema, const struct resolver_context *recording,
                         bool all_fields)
{
    field_list fields = {0};
    data_fields_add_all(&fields, &schema->arena, recording);
    array_each (field, &fields) {
        struct table_column column = column_of(*field);
        const struct table_column *known = schema_find(schema, column.name);
        if ((*field)->is_of_tracepoints &&
            (is_built_in(column.name) || (known && known->source == FROM_LABEL))) {
            column.name = arena_format(&schema->arena, "trace_%s", column.name);
            known = schema_find(schema, column.name);
        }
        if (known)
            reconcile(schema, (struct table_column *)known, column);
        else if (all_fields || (*field)->is_of_tracepoints)
            array_push(&schema->columns, column);
    }
    array_free(&fields);
}

void schema_free(struct table_schema *schema)
{
    array_free(&schema->columns);
    arena_free(&schema->arena);
}
