#include "debuginfo/line_table.h"

#include <dwarf.h>
#include <limits.h>

struct program {
    struct line_table *table;
    const struct unit *unit;
    struct encoding encoding;
    uint8_t instruction_size;
    int line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    struct span operand_counts;

    struct line_row row;
    size_t sequence_start;
};

static struct line_file read_old_file(struct reader *reader)
{
    struct line_file file = {.name = read_string(reader)};
    if (*file.name) {
        file.folder = read_number(reader);
        read_number(reader); /* time */
        read_number(reader); /* size */
    }
    return file;
}

/* Before DWARF 5, both lists count from 1. */
static void read_old_lists(struct line_table *table, struct reader *header, const char *folder)
{
    array_push(&table->folders, (struct line_file){.name = folder});
    for (const char *name; *(name = read_string(header));)
        array_push(&table->folders, (struct line_file){.name = name});
    array_push(&table->files, (struct line_file){0});
    for (struct line_file file; *(file = read_old_file(header)).name;)
        array_push(&table->files, file);
}

/* Assemblers write zeros for a file that they were given no checksum of. */
static const uint8_t *read_md5(struct reader *header)
{
    static const uint8_t none[16];
    struct span sum = read_span(header, sizeof none);
    return sum.size && memcmp(sum.data, none, sizeof none) != 0 ? sum.data : NULL;
}

static void read_list(const struct program *program, struct reader *header, line_file_list *list)
{
    struct {
        uint64_t content;
        uint64_t form;
    } columns[UINT8_MAX];
    uint8_t column_count = read_u8(header);
    for (size_t i = 0; i < column_count; i++) {
        columns[i].content = read_number(header);
        columns[i].form = read_number(header);
        if (!form_size(columns[i].form, program->encoding))
            reader_fail(header);
    }
    for (uint64_t left = read_number(header); left && column_count && !header->failed; left--) {
        struct line_file file = {0};
        for (size_t i = 0; i < column_count; i++) {
            if (columns[i].content == DW_LNCT_MD5 && columns[i].form == DW_FORM_data16) {
                file.md5 = read_md5(header);
                continue;
            }
            struct value value = read_value(header, columns[i].form, program->encoding);
            if (columns[i].content == DW_LNCT_path)
                file.name = unit_string(program->unit, value);
            else if (columns[i].content == DW_LNCT_directory_index)
                file.folder = value.number;
        }
        if (!header->failed)
            array_push(list, file);
    }
}

static bool read_header(struct program *program, struct reader *body, const char *folder)
{
    uint16_t version = program->encoding.version = read_u16(body);
    if (version >= 5)
        read_skip(body, 2); /* the sizes of addresses and segments */
    struct reader header = read_part(body, read_word(body, program->encoding.offset_size));
    program->instruction_size = read_u8(&header);
    read_skip(&header, version >= 4 ? 2 : 1); /* operations an instruction, and is_stmt */
    program->line_base = (read_u8(&header) ^ 0x80) - 0x80;
    program->line_range = read_u8(&header);
    program->opcode_base = read_u8(&header);
    program->operand_counts = read_span(&header, program->opcode_base - UINT64_C(1));
    if (version < 2 || version > 5 || !program->line_range)
        return false;
    if (version == 5) {
        read_list(program, &header, &program->table->folders);
        read_list(program, &header, &program->table->files);
    } else {
        read_old_lists(program->table, &header, folder);
    }
    return !header.failed;
}

/* Of several rows at one address the last counts, and a row that changes nothing is left out. */
static inline void add_row(struct program *program)
{
    struct line_table *table = program->table;
    if (table->rows.count > program->sequence_start) {
        struct line_row *last = &table->rows.items[table->rows.count - 1];
        if (last->address == program->row.address)
            *last = program->row;
        if (last->line == program->row.line && last->file == program->row.file)
            return;
    }
    array_push(&table->rows, program->row);
}

static void start_sequence(struct program *program)
{
    program->row = (struct line_row){.file = 1, .line = 1};
    program->sequence_start = program->table->rows.count;
}

static void end_sequence(struct program *program)
{
    struct line_table *table = program->table;
    if (table->rows.count > program->sequence_start) {
        code_ranges_add(&table->sequences, program->unit->file,
                        table->rows.items[program->sequence_start].address, program->row.address,
                        table->sequence_ends.count);
        array_push(&table->sequence_ends, table->rows.count);
    }
    start_sequence(program);
}

static void run_extended(struct program *program, struct reader operands)
{
    switch (read_u8(&operands)) {
    case DW_LNE_end_sequence:
        end_sequence(program);
        break;
    case DW_LNE_set_address:
        program->row.address = read_word(&operands, operands.left == 4 ? 4 : 8);
        break;
    case DW_LNE_define_file:
        array_push(&program->table->files, read_old_file(&operands));
        break;
    default:
        break;
    }
}

static void advance(struct program *program, uint64_t instructions)
{
    program->row.address += instructions * program->instruction_size;
}

static void run_standard(struct program *program, uint8_t opcode, struct reader *code)
{
    switch (opcode) {
    case 0:
        run_extended(program, read_part(code, read_number(code)));
        break;
    case DW_LNS_copy:
        add_row(program);
        break;
    case DW_LNS_advance_pc:
        advance(program, read_number(code));
        break;
    case DW_LNS_advance_line:
        program->row.line += (uint32_t)read_sleb128(code);
        break;
    case DW_LNS_set_file:
        program->row.file = (uint32_t)read_number(code);
        break;
    case DW_LNS_const_add_pc:
        advance(program, (unsigned)(UINT8_MAX - program->opcode_base) / program->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        program->row.address += read_u16(code);
        break;
    default:
        for (unsigned left = program->operand_counts.data[opcode - 1]; left; left--)
            read_number(code);
    }
}

static void run(struct program *program, struct reader *code)
{
    start_sequence(program);
    while (code->left) {
        uint8_t opcode = read_u8(code);
        if (opcode < program->opcode_base) {
            run_standard(program, opcode, code);
            continue;
        }
        unsigned special = (unsigned)(opcode - program->opcode_base);
        advance(program, special / program->line_range);
        program->row.line += (uint32_t)program->line_base + special % program->line_range;
        add_row(program);
    }
}

bool line_table_read(struct line_table *table, const struct unit *unit, const struct entry *root)
{
    struct value offset = entry_value(root, AT_LINE_TABLE);
    if (!offset.form)
        return true;
    struct program program = {.table = table, .unit = unit, .encoding = unit->encoding};
    struct reader section =
        reader_at(unit->file->sections.lines, offset.number, unit->file->big_endian);
    struct reader body = read_unit_body(&section, &program.encoding.offset_size);
    if (!read_header(&program, &body, unit_string(unit, entry_value(root, AT_FOLDER))))
        return false;
    run(&program, &body);
    code_ranges_finish(&table->sequences, FIRST_WINS);
    return !body.failed;
}

void line_table_free(struct line_table *table)
{
    array_free(&table->folders);
    array_free(&table->files);
    array_free(&table->rows);
    array_free(&table->sequence_ends);
    code_ranges_free(&table->sequences);
    arena_free(&table->paths);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    size_t sequence;
    if (!code_ranges_find(&table->sequences, address, &sequence))
        return NULL;
    size_t first = sequence ? table->sequence_ends.items[sequence - 1] : 0;
    const struct line_row *rows = table->rows.items + first;
    size_t count =
        count_up_to(rows, table->sequence_ends.items[sequence] - first, address, address);
    return count ? &rows[count - 1] : NULL;
}

static const char *in_folder(struct line_table *table, uint64_t index, const char *path)
{
    const char *folder = index < table->folders.count ? table->folders.items[index].name : NULL;
    if (*path == '/' || !folder || !*folder || strnlen(folder, PATH_MAX) == PATH_MAX)
        return path;
    while (path[0] == '.' && path[1] == '/')
        path += 2;
    return arena_format(&table->paths, "%s%s%s", folder,
                        folder[strlen(folder) - 1] == '/' ? "" : "/", path);
}

const char *line_table_path(struct line_table *table, uint64_t file)
{
    struct line_file *entry = file < table->files.count ? &table->files.items[file] : NULL;
    if (entry && entry->path)
        return entry->path;
    if (!entry || !entry->name || strnlen(entry->name, PATH_MAX) == PATH_MAX)
        return NULL;
    LOCKED(&table->paths_lock);
    if (!entry->path) {
        const char *path = in_folder(table, entry->folder, entry->name);
        entry->path = entry->folder ? in_folder(table, 0, path) : path;
    }
    return entry->path;
}
