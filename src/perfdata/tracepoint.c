#include "perfdata/tracepoint.h"

#include "base/array.h"
#include "base/lines.h"

#include <ctype.h>
#include <inttypes.h>

enum { FORMAT_LIMIT = 1 << 20, NAME_LIMIT = 255 };

static struct span slice(struct span text, size_t start, size_t end)
{
    return (struct span){text.data + start, end - start};
}

/* Removes "KEY:VALUE;" from the start of `line`, and gives VALUE. Empty for another key. */
static struct span take_item(struct span *line, const char *key)
{
    size_t key_size = strlen(key);
    const uint8_t *end = line->size ? memchr(line->data, ';', line->size) : NULL;
    size_t size = end ? (size_t)(end - line->data) : 0;
    if (size < key_size || memcmp(line->data, key, key_size) != 0)
        return (struct span){0};
    struct span value = span_trimmed(slice(*line, key_size, size));
    *line = span_trimmed(slice(*line, size + 1, line->size));
    return value;
}

static bool remove_prefix(const char **string, const char *prefix)
{
    bool found = starts_with(*string, prefix);
    *string += found ? strlen(prefix) : 0;
    return found;
}

/* Such as "int count", "char comm[16]" or "__data_loc char[] name". */
static void parse_declaration(struct arena *arena, struct span text, struct tracepoint_field *field)
{
    const uint8_t *bracket = memchr(text.data, '[', text.size);
    size_t before_bracket = bracket ? (size_t)(bracket - text.data) : text.size;
    size_t end = text.data[text.size - 1] == ']' ? before_bracket : text.size;
    size_t start = end;
    while (start && (isalnum(text.data[start - 1]) || text.data[start - 1] == '_'))
        start--;
    struct span type = span_trimmed(slice(text, 0, MIN(start, before_bracket)));
    field->name = arena_copy(arena, text.data + start, MIN(end - start, NAME_LIMIT));
    field->type = printable_copy(arena, type.data, type.size);
    field->is_common = starts_with(field->name, "common_");
    field->is_relative = remove_prefix(&field->type, "__rel_loc ");
    field->is_dynamic = field->is_relative || remove_prefix(&field->type, "__data_loc ");
    field->is_array = bracket || field->is_dynamic;
}

static enum tracepoint_kind kind_of(const struct tracepoint_field *field, bool is_signed)
{
    uint32_t size = field->size;
    if (!field->is_array && (size == 1 || size == 2 || size == 4 || size == 8))
        return is_signed ? TRACEPOINT_SIGNED : TRACEPOINT_UNSIGNED;
    bool of_characters = same_string(field->type, "char") || same_string(field->type, "const char");
    return of_characters ? TRACEPOINT_STRING : TRACEPOINT_BYTES;
}

static bool parse_field(struct arena *arena, struct span line, struct tracepoint_field *field)
{
    struct span declaration = take_item(&line, "field:");
    uint64_t offset, size;
    if (!declaration.size || !parse_decimal(take_item(&line, "offset:"), &offset) ||
        !parse_decimal(take_item(&line, "size:"), &size) || (offset | size) > UINT32_MAX)
        return false;
    parse_declaration(arena, declaration, field);
    field->offset = (uint32_t)offset;
    field->size = (uint32_t)size;
    field->kind = kind_of(field, span_is(take_item(&line, "signed:"), "1"));
    return *field->name;
}

/* A format starts with the lines "name: NAME" and "ID: NUMBER". */
static void add_tracepoint(struct tracing_data *data, struct arena *arena, const char *system,
                           struct span text)
{
    struct lines lines = lines_of(text);
    struct span name, line;
    uint64_t id;
    if (text.size > FORMAT_LIMIT || !lines_next(&lines, &name) ||
        !span_is(take_field(&name), "name:") || !lines_next(&lines, &line) ||
        !span_is(take_field(&line), "ID:") || !parse_decimal(line, &id))
        return;
    struct tracepoint *tracepoint = ARENA_NEW(arena, struct tracepoint);
    ARRAY(struct tracepoint_field) fields = {0};
    while (lines_next(&lines, &line)) {
        struct tracepoint_field field = {tracepoint};
        if (parse_field(arena, line, &field))
            array_push(&fields, field);
    }
    const char *whole_name = arena_format(arena, "%.*s:%.*s", NAME_LIMIT, system,
                                          (int)MIN(name.size, NAME_LIMIT), name.data);
    *tracepoint = (struct tracepoint){
        .data = data,
        .id = id,
        .system = system,
        .name = printable(arena, whole_name),
        .text = text,
        .fields = arena_copy(arena, fields.items, fields.count * sizeof *fields.items),
        .field_count = fields.count,
    };
    array_free(&fields);
    table_put(&data->tracepoints, id, tracepoint);
}

/* Lines of `0xADDRESS : "TEXT"`, with C's escapes left in the text. */
static void add_constants(struct tracing_data *data, struct arena *arena, struct span text)
{
    struct lines lines = lines_of(text);
    for (struct span line; lines_next(&lines, &line);) {
        uint64_t address;
        if (!parse_hex(take_field(&line), &address) || !span_is(take_field(&line), ":") ||
            line.size < 2)
            continue;
        char *string = arena_copy(arena, line.data + 1, line.size - 2);
        if (ends_with(string, "\\n"))
            string[strlen(string) - 2] = '\0';
        table_put(&data->constants, address, string);
    }
}

static void add_system(struct tracing_data *data, struct arena *arena, struct reader *reader,
                       const char *system)
{
    for (uint32_t count = read_u32(reader); count && !reader->failed; count--)
        add_tracepoint(data, arena, system, read_span(reader, read_u64(reader)));
}

void tracing_data_parse(struct tracing_data *data, struct arena *arena, struct span bytes)
{
    struct reader reader = reader_at(bytes, strlen("...tracing"), false);
    read_string(&reader); /* the version */
    data->big_endian = reader.big_endian = read_u8(&reader);
    data->long_size = read_u8(&reader) == 4 ? 4 : 8;
    read_skip(&reader, sizeof(uint32_t)); /* the page size */
    for (int header = 0; header < 2; header++) {
        read_string(&reader);
        read_skip(&reader, read_u64(&reader));
    }
    add_system(data, arena, &reader, "ftrace");
    for (uint32_t count = read_u32(&reader); count && !reader.failed; count--)
        add_system(data, arena, &reader, read_string(&reader));
    read_skip(&reader, read_u32(&reader)); /* kallsyms, which perf leaves empty */
    add_constants(data, arena, read_span(&reader, read_u32(&reader)));
}

void tracing_data_free(struct tracing_data *data)
{
    table_free(&data->tracepoints);
    table_free(&data->constants);
}

const struct tracepoint_field *tracepoint_field(const struct tracepoint *tracepoint,
                                                const char *name)
{
    for (size_t i = 0; i < tracepoint->field_count; i++)
        if (same_string(tracepoint->fields[i].name, name))
            return &tracepoint->fields[i];
    return NULL;
}

static uint64_t read_number(struct reader *reader, uint32_t size, bool is_signed)
{
    uint64_t number = size == 1   ? read_u8(reader)
                      : size == 2 ? read_u16(reader)
                                  : read_word(reader, size);
    uint64_t sign = is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    return (number ^ sign) - sign;
}

static struct span read_array(struct reader *reader, const struct tracepoint_field *field,
                              struct span raw)
{
    uint64_t size = field->size ? field->size : reader->left;
    if (field->is_dynamic) {
        /* Until 2.6.31 it had 16 bits, and no size. */
        uint32_t place = field->size == 2 ? read_u16(reader) : read_u32(reader);
        uint64_t base = field->is_relative ? (uint64_t)field->offset + field->size : 0;
        if (!reader->failed)
            *reader = reader_at(raw, base + (uint16_t)place, false);
        size = field->size == 2 ? reader->left : place >> 16;
    }
    return field->kind == TRACEPOINT_STRING ? read_padded_text(reader, size)
                                            : read_span(reader, size);
}

struct tracepoint_value tracepoint_value(const struct tracepoint_field *field, struct span raw)
{
    const struct tracing_data *data = field->tracepoint->data;
    struct reader reader = reader_at(raw, field->offset, data->big_endian);
    struct tracepoint_value value = {field->kind};
    if (field->kind == TRACEPOINT_STRING || field->kind == TRACEPOINT_BYTES)
        value.bytes = read_array(&reader, field, raw);
    else
        value.number = read_number(&reader, field->size, field->kind == TRACEPOINT_SIGNED);
    if (reader.failed)
        return (struct tracepoint_value){TRACEPOINT_ABSENT};
    const char *constant = table_get(&data->constants, value.number);
    if (constant && !field->is_array && ends_with(field->type, "char *"))
        value =
            (struct tracepoint_value){TRACEPOINT_STRING, value.number, span_of_string(constant)};
    return value;
}

/* The kernel keeps addresses in an unsigned long. */
static bool holds_address(const struct tracepoint_field *field)
{
    return strchr(field->type, '*') ||
           (field->kind == TRACEPOINT_UNSIGNED && strstr(field->type, "long"));
}

void tracepoint_add_value(struct text *out, const struct tracepoint_field *field, struct span raw)
{
    struct tracepoint_value value = tracepoint_value(field, raw);
    if (value.kind == TRACEPOINT_ABSENT)
        return;
    if (value.kind == TRACEPOINT_STRING) {
        text_add_printable(out, value.bytes.data, value.bytes.size);
    } else if (value.kind == TRACEPOINT_BYTES) {
        text_add(out, "ARRAY[");
        for (size_t i = 0; i < value.bytes.size; i++)
            text_format(out, "%s%02x", i ? ", " : "", value.bytes.data[i]);
        text_add_char(out, ']');
    } else if (holds_address(field)) {
        text_format(out, "0x%" PRIx64, value.number);
    } else if (value.kind == TRACEPOINT_SIGNED) {
        text_add_signed(out, (int64_t)value.number, 0);
    } else {
        text_add_unsigned(out, value.number, 0);
    }
}
