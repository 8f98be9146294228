#include "image/go_table.h"

#include "base/text.h"

enum { CALLS_INDEX = 2, INLINE_TREE_INDEX = 3 };
/* Words of the runtime's `moduledata`. The base of function data has moved between releases. */
enum {
    MODULE_NAMES = 1,
    MODULE_CODE_END = 21,
    MODULE_TEXT = 22,
    MODULE_FIRST_DATA = 38,
    MODULE_LAST_DATA = 48
};
enum { TREES_TO_CHECK = 32, HEADERS_TO_TRY = 16 };

static struct reader reader_in(const struct go_table *table, struct span part, uint64_t offset)
{
    return reader_at(part, offset, table->big_endian);
}

static const char *string_in(const struct go_table *table, struct span part, uint64_t offset)
{
    struct reader reader = reader_in(table, part, offset);
    const char *string = read_string(&reader);
    return *string ? string : NULL;
}

/* The index has a start and an offset for each function, and then the end of the last. */
static struct reader index_entry(const struct go_table *table, size_t index, uint64_t *start)
{
    unsigned size = table->version == GO_1_16 ? table->word_size : 4;
    struct reader reader = reader_in(table, table->functions, (uint64_t)index * 2 * size);
    *start = table->text + read_word(&reader, size);
    return reader;
}

static uint64_t start_of(const struct go_table *table, size_t index)
{
    uint64_t start;
    index_entry(table, index, &start);
    return start;
}

static void read_inline_tree(const struct go_table *table, struct reader *reader,
                             struct go_function *function)
{
    if (table->version == GO_1_16) {
        read_skip(reader, (reader->left - table->functions.size) % table->word_size);
        read_items(reader, INLINE_TREE_INDEX, table->word_size);
        function->inline_tree = read_word(reader, table->word_size);
        function->has_inline_tree = function->inline_tree;
    } else {
        read_items(reader, INLINE_TREE_INDEX, 4);
        function->inline_tree = read_u32(reader);
        function->has_inline_tree = function->inline_tree != UINT32_MAX;
    }
}

static bool read_function(const struct go_table *table, size_t index, struct go_function *function)
{
    unsigned size = table->version == GO_1_16 ? table->word_size : 4;
    *function = (struct go_function){.limit = start_of(table, index + 1)};
    struct reader reader = index_entry(table, index, &function->start);
    reader = reader_in(table, table->functions, read_word(&reader, size));
    uint64_t start = table->text + read_word(&reader, size);
    function->name = string_in(table, table->names, read_u32(&reader));
    read_skip(&reader, 8); /* arguments, and deferred calls */
    function->frame_sizes = read_u32(&reader);
    function->files = read_u32(&reader);
    function->lines = read_u32(&reader);
    uint32_t list_count = read_u32(&reader);
    function->unit = read_u32(&reader);
    if (table->version == GO_1_20)
        function->start_line = read_u32(&reader);
    read_skip(&reader, 1);
    function->flags = read_u8(&reader);
    read_skip(&reader, 1);
    uint8_t data_count = read_u8(&reader);
    struct reader lists = reader_in(table, read_items(&reader, list_count, 4), CALLS_INDEX * 4UL);
    function->calls = read_u32(&lists);
    if (data_count > INLINE_TREE_INDEX)
        read_inline_tree(table, &reader, function);
    return !reader.failed && function->name && start == function->start && start < function->limit;
}

/* A list of values, each of which holds for a run of code. */
struct runs {
    struct reader reader;
    uint64_t end; /* from the function's start */
    uint32_t value;
};

static struct runs runs_at(const struct go_table *table, uint32_t offset)
{
    return (struct runs){reader_in(table, offset ? table->values : (struct span){0}, offset),
                         .value = UINT32_MAX};
}

static bool next_run(const struct go_table *table, struct runs *runs)
{
    uint32_t change = (uint32_t)read_uleb128(&runs->reader);
    if (!change && runs->end)
        return false;
    uint64_t length = (uint32_t)read_uleb128(&runs->reader);
    runs->value += -(change & 1) ^ change >> 1;
    runs->end += length * table->instruction_size;
    return length && !runs->reader.failed;
}

/* Negative where there is none. */
static int32_t value_at(const struct go_table *table, uint32_t list, uint64_t offset)
{
    struct runs runs = runs_at(table, list);
    while (next_run(table, &runs))
        if (offset < runs.end)
            return (int32_t)runs.value;
    return -1;
}

void go_table_collect(const struct go_table *table, struct symbol_table *symbols)
{
    for (size_t i = 0; i < table->function_count; i++) {
        struct go_function function;
        if (!read_function(table, i, &function))
            continue;
        /* Frame sizes cover the code without its padding. Markers and C code have none. */
        uint64_t room = function.limit - function.start;
        struct runs runs = runs_at(table, function.frame_sizes);
        while (runs.end < room && next_run(table, &runs))
            ;
        if (runs.end)
            symbol_table_add(symbols, (struct symbol){function.start, MIN(runs.end, room),
                                                      function.name, SYMBOL_GLOBAL});
    }
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
    size_t low = 0;
    for (size_t count = table->function_count, half; (half = count / 2); count -= half)
        low += start_of(table, low + half) <= address ? half : 0;
    return read_function(table, low, function) && address >= function->start &&
           address < function->limit;
}

bool go_frame_size(const struct go_table *table, const struct go_function *function,
                   uint64_t address, int32_t *size)
{
    *size = value_at(table, function->frame_sizes, address - function->start);
    return *size >= 0;
}

struct inlined {
    uint32_t name;
    uint32_t call_offset;
    uint32_t start_line;
};

static bool read_inlined(const struct go_table *table, const struct go_function *function,
                         uint32_t index, struct inlined *call)
{
    if (!function->has_inline_tree || (table->version != GO_1_16 && !table->function_data))
        return false;
    bool is_new = table->version == GO_1_20;
    struct span tree = elf_image_bytes(table->image, table->function_data + function->inline_tree);
    struct reader reader = reader_in(table, tree, is_new ? index * 16ULL + 4 : index * 20ULL + 12);
    call->name = read_u32(&reader);
    call->call_offset = read_u32(&reader);
    call->start_line = is_new ? read_u32(&reader) : 0;
    /* The first name is at offset 0, but zeros alone are no call. */
    return !reader.failed && call->name < table->names.size &&
           (call->name ? !table->names.data[call->name - 1] : call->call_offset) &&
           call->call_offset < function->limit - function->start;
}

bool go_position_at(const struct go_table *table, const struct go_function *function,
                    uint64_t *address, struct go_position *position)
{
    uint64_t offset = *address - function->start;
    int32_t file = value_at(table, function->files, offset);
    int32_t line = value_at(table, function->lines, offset);
    *position = (struct go_position){function->name, .start_line = function->start_line};
    struct reader unit =
        reader_in(table, table->units, ((uint64_t)function->unit + (uint32_t)file) * 4);
    uint32_t path = read_u32(&unit);
    if (file >= 0 && line >= 0 && !unit.failed) {
        position->file = string_in(table, table->files, path);
        position->line = (uint32_t)line;
    }
    int32_t index = value_at(table, function->calls, offset);
    struct inlined call;
    /* A call comes after the one around it, which keeps a damaged tree from looping. */
    if (index < 0 || !read_inlined(table, function, (uint32_t)index, &call) ||
        value_at(table, function->calls, call.call_offset) >= index)
        return false;
    position->function = string_in(table, table->names, call.name);
    position->start_line = call.start_line;
    *address = function->start + call.call_offset;
    return true;
}

/* A pointer of the program, as a relocation gives it: some linkers leave zero in its place. */
struct relocated {
    uint64_t address;
    uint64_t value;
};

static struct span dynamic_relocations(const struct go_table *table)
{
    struct span entries = {0};
    uint64_t size = 0;
    struct reader reader = reader_in(table, elf_image_table(table->image, PT_DYNAMIC).bytes, 0);
    while (reader.left) {
        uint64_t tag = read_word(&reader, table->word_size);
        uint64_t value = read_word(&reader, table->word_size);
        if (tag == DT_RELA)
            entries = elf_image_bytes(table->image, value);
        else if (tag == DT_RELASZ)
            size = value;
    }
    return (struct span){entries.data, (size_t)MIN(size, entries.size)};
}

/* Completes `pointer`, of which one member is set. */
static bool find_relocated(const struct go_table *table, struct relocated *pointer)
{
    for (struct reader reader = reader_in(table, dynamic_relocations(table), 0); reader.left;) {
        struct relocated found = {read_word(&reader, table->word_size)};
        read_skip(&reader, table->word_size);
        found.value = read_word(&reader, table->word_size);
        if (pointer->address ? found.address == pointer->address : found.value == pointer->value) {
            *pointer = found;
            return true;
        }
    }
    return false;
}

static uint64_t module_word(const struct go_table *table, uint64_t module, unsigned index)
{
    struct relocated pointer = {module + (uint64_t)index * table->word_size};
    struct reader reader = reader_in(table, elf_image_bytes(table->image, pointer.address), 0);
    pointer.value = read_word(&reader, table->word_size);
    if (!pointer.value)
        find_relocated(table, &pointer);
    return pointer.value;
}

/* `moduledata` starts with pointers to the table and to its names. Returns 0 if there is none. */
static uint64_t find_module(const struct go_table *table, uint64_t header, uint64_t names)
{
    size_t count;
    const struct elf_segment *segments = elf_image_segments(table->image, &count);
    while (count--) {
        uint64_t start = segments[count].address;
        struct span bytes = elf_image_bytes(table->image, start);
        struct reader reader = reader_in(table, bytes, -start % table->word_size);
        while (!segments[count].executable && reader.left) {
            uint64_t address = start + bytes.size - reader.left;
            struct reader next = reader;
            read_skip(&reader, table->word_size);
            if (read_word(&next, table->word_size) == header &&
                read_word(&next, table->word_size) == names)
                return address;
        }
    }
    struct relocated pointer = {.value = header};
    return find_relocated(table, &pointer) &&
                   module_word(table, pointer.address, MODULE_NAMES) == names
               ? pointer.address
               : 0;
}

static bool inline_trees_fit(const struct go_table *table)
{
    size_t checked = 0;
    for (size_t i = 0; i < table->function_count && checked < TREES_TO_CHECK; i++) {
        struct go_function function;
        struct inlined call;
        if (!read_function(table, i, &function) || !function.has_inline_tree)
            continue;
        if (!read_inlined(table, &function, 0, &call))
            return false;
        checked++;
    }
    return true;
}

static bool read_module(struct go_table *table, uint64_t module)
{
    table->text = module_word(table, module, MODULE_TEXT);
    /* A linker may put stubs between several sections of Go code, which shifts the later ones. */
    if (module_word(table, module, MODULE_CODE_END) != start_of(table, table->function_count))
        return false;
    for (unsigned index = MODULE_FIRST_DATA; index <= MODULE_LAST_DATA; index++) {
        table->function_data = module_word(table, module, index);
        if (inline_trees_fit(table))
            return true;
    }
    table->function_data = 0;
    return true;
}

static bool read_version(struct go_table *table, struct reader *reader)
{
    uint32_t magic = read_u32(reader);
    table->version = magic == 0xfffffffa ? GO_1_16 : magic == 0xfffffff0 ? GO_1_18 : GO_1_20;
    if ((table->version == GO_1_20 && magic != 0xfffffff1) || read_u16(reader))
        return false;
    table->instruction_size = read_u8(reader);
    return table->instruction_size && table->instruction_size <= 4 &&
           read_u8(reader) == table->word_size;
}

static bool open_at(struct go_table *table, uint64_t address)
{
    struct span bytes = elf_image_bytes(table->image, address);
    struct reader reader = reader_in(table, bytes, 0);
    if (!read_version(table, &reader))
        return false;
    uint64_t count = read_word(&reader, table->word_size);
    read_skip(&reader, table->word_size); /* the number of files */
    table->text = table->version == GO_1_16 ? 0 : read_word(&reader, table->word_size);
    struct span *parts[] = {&table->names, &table->units, &table->files, &table->values,
                            &table->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct reader part = reader_in(table, bytes, read_word(&reader, table->word_size));
        *parts[i] = read_span(&part, part.left);
    }
    if (reader.failed || !count || count >= table->functions.size / 8 ||
        table->names.size <= table->units.size)
        return false;
    table->function_count = (size_t)count;
    uint64_t names = address + bytes.size - table->names.size;
    table->names.size -= table->units.size;
    uint64_t module = find_module(table, address, names);
    return module && (table->version == GO_1_16 || read_module(table, module));
}

/* An external linker merges the table into another section, and a file may have lost them all. */
static bool search_segments(struct go_table *table)
{
    size_t count;
    unsigned tries = 0;
    const struct elf_segment *segments = elf_image_segments(table->image, &count);
    while (count--) {
        uint64_t start = segments[count].address;
        struct span bytes = elf_image_bytes(table->image, start);
        for (size_t at = -start % 4; at < bytes.size && tries < HEADERS_TO_TRY; at += 4) {
            struct reader reader = reader_in(table, bytes, at);
            if (!read_version(table, &reader))
                continue;
            if (open_at(table, start + at))
                return true;
            tries++;
        }
    }
    return false;
}

/* llvm-strip garbles the section names of some Go programs. */
static bool is_go_note(const struct go_table *table, const struct elf_section_header *section)
{
    enum { NOTE_NAME_OFFSET = 12 };
    return section->type == SHT_NOTE &&
           same_string(string_in(table, section->bytes, NOTE_NAME_OFFSET), "Go");
}

bool go_table_open(struct go_table *table, const struct elf_image *image)
{
    const struct elf_facts *facts = elf_image_facts(image);
    *table =
        (struct go_table){image, .word_size = facts->word_size, .big_endian = facts->big_endian};
    size_t count;
    const struct elf_section_header *section = elf_image_headers(image, &count);
    bool may_be_go = !count;
    for (; count; count--, section++) {
        if (ends_with(section->name, ".gopclntab") && open_at(table, section->address))
            return true;
        may_be_go |= same_string(section->name, ".go.buildinfo") || is_go_note(table, section);
    }
    return may_be_go && search_segments(table);
}
