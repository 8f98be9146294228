#include "unwind/sframe.h"

enum { MAGIC = 0xdee2, FLAG_SORTED = 1, FLAG_SELF_RELATIVE = 4 };
enum { ABI_ARM64_BIG = 1, ABI_ARM64_LITTLE, ABI_X86_64 };
enum { X86_64_STACK_POINTER = 7, X86_64_FRAME_POINTER = 6 };
enum { ARM64_STACK_POINTER = 31, ARM64_FRAME_POINTER = 29 };
enum { FUNCTION_REPEATS = 1 << 4, FUNCTION_IS_SIGNAL_FRAME = 1 << 7, PLT_ENTRY_SIZE = 16 };

struct sframe {
    struct elf_section section;
    bool big_endian;
    uint8_t version, flags, abi;
    int32_t return_offset; /* from the CFA; 0 if each row has its own */
    uint32_t function_count;
    struct span functions, rows;
};

struct sframe_function {
    uint64_t start;
    uint32_t size;
    uint32_t row_count;
    uint8_t info;
    uint8_t period; /* of rows that repeat, as in a PLT */
    bool is_plain;  /* version 3 has other kinds of row too */
    struct reader rows;
};

static uint32_t read_sized(struct reader *reader, unsigned size_log2)
{
    if (size_log2 > 2)
        reader_fail(reader);
    return size_log2 == 0 ? read_u8(reader) : size_log2 == 1 ? read_u16(reader) : read_u32(reader);
}

static int32_t read_offset(struct reader *reader, unsigned size_log2)
{
    uint32_t value = read_sized(reader, size_log2);
    return size_log2 == 2 ? (int32_t)value : signed_bits_of(value, 0, size_log2 ? 16 : 8);
}

static size_t entry_size(const struct sframe *table)
{
    return table->version == 1 ? 17 : table->version == 2 ? 20 : 16;
}

static bool read_header(struct sframe *table, struct elf_section section)
{
    struct reader reader = reader_of(section.bytes, false);
    uint16_t magic = read_u16(&reader);
    reader.big_endian = magic == __builtin_bswap16(MAGIC);
    *table = (struct sframe){section, reader.big_endian};
    table->version = read_u8(&reader);
    table->flags = read_u8(&reader);
    table->abi = read_u8(&reader);
    read_skip(&reader, 1); /* no ABI has a fixed place for the frame pointer */
    table->return_offset = read_offset(&reader, 0);
    uint8_t extension_size = read_u8(&reader);
    table->function_count = read_u32(&reader);
    read_skip(&reader, 4); /* the number of rows */
    uint32_t rows_size = read_u32(&reader);
    uint32_t functions_offset = read_u32(&reader);
    uint32_t rows_offset = read_u32(&reader);
    read_skip(&reader, extension_size);
    struct reader rows = reader;
    read_skip(&reader, functions_offset);
    table->functions = read_items(&reader, table->function_count, entry_size(table));
    read_skip(&rows, rows_offset);
    table->rows = read_span(&rows, rows_size);
    return (magic == MAGIC || reader.big_endian) && !reader.failed && !rows.failed &&
           table->version >= 1 && table->version <= 3 && table->flags & FLAG_SORTED &&
           table->function_count;
}

static struct sframe_function function_at(const struct sframe *table, size_t index)
{
    size_t offset = index * entry_size(table);
    struct reader entry = reader_at(table->functions, offset, table->big_endian);
    struct sframe_function function = {table->section.address};
    if (table->flags & FLAG_SELF_RELATIVE)
        function.start += (size_t)(table->functions.data - table->section.bytes.data) + offset;
    function.start += table->version == 3 ? read_u64(&entry) : (uint64_t)read_offset(&entry, 2);
    function.size = read_u32(&entry);
    function.rows = reader_at(table->rows, read_u32(&entry), table->big_endian);
    /* Version 3 keeps the rest before the rows. */
    struct reader *rest = table->version == 3 ? &function.rows : &entry;
    function.row_count = table->version == 3 ? read_u16(rest) : read_u32(rest);
    function.info = read_u8(rest);
    function.is_plain = table->version < 3 || !bits_of(read_u8(rest), 0, 5);
    function.period = table->version == 1 ? PLT_ENTRY_SIZE : read_u8(rest);
    return function;
}

static bool find_function(const struct sframe *table, uint64_t address,
                          struct sframe_function *function)
{
    size_t low = 0;
    for (size_t count = table->function_count, half; (half = count / 2); count -= half)
        low += function_at(table, low + half).start <= address ? half : 0;
    *function = function_at(table, low);
    return address - function->start < function->size;
}

bool sframe_bounds(struct elf_section section, uint64_t address, struct code_bounds *bounds)
{
    struct sframe table;
    struct sframe_function function;
    if (!read_header(&table, section) || !find_function(&table, address, &function))
        return false;
    *bounds = (struct code_bounds){function.start, function.start + function.size};
    return true;
}

struct row {
    uint8_t info;
    struct reader offsets;
};

static bool find_row(struct sframe_function *function, uint64_t address, struct row *found)
{
    uint64_t offset = address - function->start;
    if (function->info & FUNCTION_REPEATS) {
        if (!function->period)
            return false;
        offset %= function->period;
    }
    bool has_row = false;
    struct reader *rows = &function->rows;
    for (uint32_t i = 0; i < function->row_count && !rows->failed; i++) {
        if (read_sized(rows, bits_of(function->info, 0, 4)) > offset)
            break;
        found->info = read_u8(rows);
        found->offsets = read_part(rows, bits_of(found->info, 1, 4) << bits_of(found->info, 5, 2));
        has_row = true;
    }
    return has_row && !rows->failed;
}

bool sframe_rule(struct elf_section section, const struct arch_unwinding *arch, uint64_t address,
                 struct rule_draft *draft)
{
    struct sframe table;
    struct sframe_function function;
    struct row row = {0};
    if (!read_header(&table, section) || !table.abi || table.abi > ABI_X86_64 ||
        !find_function(&table, address, &function) || !function.is_plain ||
        !find_row(&function, address, &row))
        return false;
    bool is_x86 = table.abi == ABI_X86_64;
    uint8_t stack_pointer = is_x86 ? X86_64_STACK_POINTER : ARM64_STACK_POINTER;
    uint8_t frame_pointer = is_x86 ? X86_64_FRAME_POINTER : ARM64_FRAME_POINTER;
    if (arch->stack_pointer != stack_pointer ||
        (table.version == 3 && function.info & FUNCTION_IS_SIGNAL_FRAME))
        return false;

    *draft = (struct rule_draft){register_plus(row.info & 1 ? stack_pointer : frame_pointer, 0),
                                 .return_slot = slot_of(arch->return_column, arch->return_column)};
    /* The format does not say where other registers are saved. */
    for (int slot = 0; slot < (is_x86 ? 16 : ARM64_FRAME_POINTER); slot++)
        if (slot != stack_pointer && slot != frame_pointer)
            draft->registers[slot].kind = RECOVER_NOTHING;
    struct recovery *return_address = &draft->registers[draft->return_slot];
    if (!row.offsets.left) {
        return_address->kind = RECOVER_NOTHING; /* the outermost frame */
        return true;
    }
    unsigned size_log2 = bits_of(row.info, 5, 2);
    draft->cfa.amount = read_offset(&row.offsets, size_log2);
    int32_t saved = table.return_offset;
    if (!saved && row.offsets.left)
        saved = read_offset(&row.offsets, size_log2);
    if (saved)
        *return_address = saved_at(saved);
    if (row.offsets.left)
        draft->registers[frame_pointer] = saved_at(read_offset(&row.offsets, size_log2));
    return !row.offsets.failed;
}
