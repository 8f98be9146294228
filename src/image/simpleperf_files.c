#include "image/simpleperf_files.h"

/* The field numbers of simpleperf's messages. */
enum { FILE_PATH = 1, FILE_KIND, FILE_ADDRESS, FILE_SYMBOL, FILE_ELF = 6, FILE_MODULE };
enum { SYMBOL_START = 1, SYMBOL_SIZE, SYMBOL_NAME };
enum { WIRE_NUMBER, WIRE_BYTES = 2 };

/* The table lacks the symbols without samples, so one without a size must not reach the next. */
static void add_symbol(struct simpleperf_file *file, struct symbol symbol)
{
    if (symbol.size && symbol.name && !is_label_name(symbol.name))
        symbol_table_add(&file->symbols, symbol);
}

static void read_plain(struct reader *reader, struct simpleperf_file *file)
{
    file->path = read_string(reader);
    file->kind = read_u32(reader);
    file->first_address = read_u64(reader);
    for (uint32_t count = read_u32(reader); count && !reader->failed; count--) {
        struct symbol symbol = {read_u64(reader)};
        symbol.size = read_u32(reader);
        symbol.name = read_string(reader);
        add_symbol(file, symbol);
    }
    if ((file->kind == SIMPLEPERF_ELF || file->kind == SIMPLEPERF_MODULE) && reader->left) {
        file->first_offset = read_u64(reader);
        file->has_offset = true;
    }
}

struct field {
    uint64_t number;
    uint64_t value;
    struct reader body;
};

static bool next_field(struct reader *reader, struct field *field)
{
    if (!reader->left)
        return false;
    uint64_t key = read_uleb128(reader);
    *field = (struct field){key >> 3, read_uleb128(reader)};
    if ((key & 7) == WIRE_BYTES)
        field->body = read_part(reader, field->value);
    else if ((key & 7) != WIRE_NUMBER)
        reader_fail(reader);
    return !reader->failed;
}

static const char *text_of(const struct field *field, struct arena *names)
{
    return field->body.left ? arena_copy(names, field->body.next, field->body.left) : "";
}

static struct symbol read_symbol(struct reader *reader, struct arena *names)
{
    struct symbol symbol = {0};
    for (struct field field; next_field(reader, &field);) {
        if (field.number == SYMBOL_START)
            symbol.start = field.value;
        else if (field.number == SYMBOL_SIZE)
            symbol.size = field.value;
        else if (field.number == SYMBOL_NAME)
            symbol.name = text_of(&field, names);
    }
    return reader->failed ? (struct symbol){0} : symbol;
}

static void read_protobuf(struct reader *reader, struct simpleperf_file *file, struct arena *names)
{
    for (struct field field, inner; next_field(reader, &field);) {
        if (field.number == FILE_PATH) {
            file->path = text_of(&field, names);
        } else if (field.number == FILE_KIND) {
            file->kind = field.value;
        } else if (field.number == FILE_ADDRESS) {
            file->first_address = field.value;
        } else if (field.number == FILE_SYMBOL) {
            add_symbol(file, read_symbol(&field.body, names));
        } else if (field.number == FILE_ELF || field.number == FILE_MODULE) {
            file->first_offset = next_field(&field.body, &inner) ? inner.value : 0;
            file->has_offset = true;
        }
    }
}

void simpleperf_files_read(struct simpleperf_files *files, struct span feature, bool is_protobuf)
{
    for (struct reader reader = reader_of(feature, false); reader.left;) {
        struct reader entry = read_part(&reader, read_u32(&reader));
        struct simpleperf_file file = {""};
        if (is_protobuf)
            read_protobuf(&entry, &file, &files->names);
        else
            read_plain(&entry, &file);
        if (entry.failed || !file.symbols.symbols.count || file.kind > SIMPLEPERF_MAP) {
            symbol_table_free(&file.symbols);
            continue;
        }
        symbol_table_finish(&file.symbols);
        array_push(&files->list, file);
    }
}

void simpleperf_files_free(struct simpleperf_files *files)
{
    array_each (file, &files->list)
        symbol_table_free(&file->symbols);
    array_free(&files->list);
    arena_free(&files->names);
}
