#include "image/bpf_info.h"

#include "base/lines.h"
#include "base/table.h"
#include "base/text.h"

enum { BTF_MAGIC = 0xeb9f, LINE_INFO_SIZE = 16, TAG_SIZE = 8, COLUMN_BITS = 10 };

/* Offsets of values in struct bpf_prog_info. */
enum { INFO_TAG = 8, INFO_BTF_ID = 128 };

/* Where struct bpf_prog_info describes one of its arrays. */
struct array_field {
    uint8_t mask_bit;
    uint8_t pointer;
    uint8_t count;
    uint8_t stride; /* 0: items always have `item_size` bytes */
    uint8_t item_size;
};

static const struct array_field code_field = {0, 24, 16, 0, 1};
static const struct array_field addresses_field = {3, 112, 104, 0, 8};
static const struct array_field lengths_field = {4, 120, 108, 0, 4};
static const struct array_field lines_field = {6, 152, 148, 172, LINE_INFO_SIZE};
static const struct array_field line_addresses_field = {7, 160, 168, 176, 8};
static const struct array_field tags_field = {8, 184, 180, 0, TAG_SIZE};

struct program {
    struct span info;
    struct span data;
    uint64_t mask;
    bool big_endian;
    bool is_damaged;
};

struct items {
    struct reader reader;
    uint32_t count;
    uint32_t stride;
};

/* An older kernel's structure is shorter; what it lacks is zero. */
static uint64_t info_field(const struct program *program, unsigned offset, unsigned size)
{
    struct reader reader = reader_at(program->info, offset, program->big_endian);
    return read_word(&reader, size);
}

static struct items items_of(struct program *program, const struct array_field *field)
{
    struct items items = {.reader = reader_of((struct span){0}, program->big_endian)};
    uint32_t count = (uint32_t)info_field(program, field->count, 4);
    if (!(program->mask >> field->mask_bit & 1) || !count)
        return items;
    items.stride =
        field->stride ? (uint32_t)info_field(program, field->stride, 4) : field->item_size;
    struct reader data =
        reader_at(program->data, info_field(program, field->pointer, 8), program->big_endian);
    items.reader = read_part(&data, (uint64_t)count * items.stride);
    if (items.reader.failed || items.stride < field->item_size)
        program->is_damaged = true;
    else
        items.count = count;
    return items;
}

/* The string section of a BTF blob, up to its last terminator. */
static struct span strings_of(struct span blob)
{
    struct reader header = reader_of(blob, false);
    uint16_t magic = read_u16(&header);
    header.big_endian = magic != BTF_MAGIC;
    if (header.big_endian && __builtin_bswap16(magic) != BTF_MAGIC)
        return (struct span){0};
    read_skip(&header, 2); /* version and flags */
    uint64_t offset = read_u32(&header);
    read_skip(&header, 8); /* where the types are */
    offset += read_u32(&header);
    struct reader body = reader_at(blob, offset, header.big_endian);
    struct span strings = read_span(&body, read_u32(&header));
    while (strings.size && strings.data[strings.size - 1])
        strings.size--;
    return strings;
}

static void read_btf(struct bpf_info *info, struct reader feature, struct table *strings_by_id,
                     struct arena *arena)
{
    for (uint32_t left = read_u32(&feature); left; left--) {
        uint32_t id = read_u32(&feature);
        struct span strings = strings_of(read_span(&feature, read_u32(&feature)));
        if (strings.size)
            table_put(strings_by_id, id, arena_copy(arena, &strings, sizeof strings));
        else
            info->damaged_count++;
        if (feature.failed)
            return;
    }
}

static const char *string_at(const struct span *strings, uint32_t offset)
{
    return strings && offset < strings->size && strings->data[offset]
               ? (const char *)strings->data + offset
               : NULL;
}

static int compare_lines(const void *left, const void *right)
{
    const struct bpf_line *a = left;
    const struct bpf_line *b = right;
    return a->address != b->address ? ORDER(a->address, b->address) : ORDER(a->order, b->order);
}

static void add_lines(struct bpf_info *info, struct program *program, const struct span *strings)
{
    struct items lines = items_of(program, &lines_field);
    struct items addresses = items_of(program, &line_addresses_field);
    uint32_t count = MIN(lines.count, addresses.count);
    for (uint32_t i = 0; i < count; i++) {
        struct reader entry = read_part(&lines.reader, lines.stride);
        struct reader address = read_part(&addresses.reader, addresses.stride);
        struct bpf_line line = {.address = read_u64(&address), .order = i};
        read_skip(&entry, 4); /* the index of the BPF instruction */
        line.file = string_at(strings, read_u32(&entry));
        line.text = string_at(strings, read_u32(&entry));
        line.number = read_u32(&entry) >> COLUMN_BITS;
        array_push(&info->lines, line);
    }
    if (count)
        qsort(info->lines.items + info->lines.count - count, count, sizeof *info->lines.items,
              compare_lines);
}

/* The functions lie one after another in the code, but each has its own place in memory. */
static void add_program(struct bpf_info *info, struct program *program,
                        const struct table *strings_by_id)
{
    size_t first_line = info->lines.count;
    add_lines(info, program, table_get(strings_by_id, info_field(program, INFO_BTF_ID, 4)));

    struct items code = items_of(program, &code_field);
    struct items addresses = items_of(program, &addresses_field);
    struct items lengths = items_of(program, &lengths_field);
    struct items tags = items_of(program, &tags_field);
    tags.reader.big_endian = true;
    struct reader main_tag = reader_at(program->info, INFO_TAG, true);
    uint64_t program_tag = read_u64(&main_tag);
    for (uint32_t i = 0; code.count && i < MIN(addresses.count, lengths.count); i++) {
        struct bpf_function function = {.address = read_u64(&addresses.reader),
                                        .code = read_span(&code.reader, read_u32(&lengths.reader)),
                                        .tag = read_u64(&tags.reader),
                                        .first_line = first_line,
                                        .line_count = info->lines.count - first_line};
        program->is_damaged |= code.reader.failed;
        if (!function.code.size)
            continue;
        /* Depending on who announced it, the main function is named by its tag or the program's. */
        if (i == 0 && program_tag && program_tag != function.tag) {
            if (function.tag)
                array_push(&info->functions, function);
            function.tag = program_tag;
        }
        array_push(&info->functions, function);
    }
}

static int compare_identities(const struct bpf_function *a, const struct bpf_function *b)
{
    if (a->address != b->address)
        return ORDER(a->address, b->address);
    return a->code.size != b->code.size ? ORDER(a->code.size, b->code.size) : ORDER(a->tag, b->tag);
}

static int compare_functions(const void *left, const void *right)
{
    const struct bpf_function *a = left;
    const struct bpf_function *b = right;
    int order = compare_identities(a, b);
    return order ? order : ORDER(a->code.data, b->code.data);
}

void bpf_info_parse(struct bpf_info *info, struct span programs, struct span btf, bool big_endian)
{
    struct arena arena = {0};
    struct table strings_by_id = {0};
    read_btf(info, reader_of(btf, big_endian), &strings_by_id, &arena);

    struct reader feature = reader_of(programs, big_endian);
    for (uint32_t left = read_u32(&feature); left && !feature.failed; left--) {
        uint32_t info_size = read_u32(&feature);
        uint32_t data_size = read_u32(&feature);
        struct program program = {.mask = read_u64(&feature), .big_endian = big_endian};
        program.info = read_span(&feature, info_size);
        program.data = read_span(&feature, data_size);
        if (!feature.failed)
            add_program(info, &program, &strings_by_id);
        info->damaged_count += feature.failed || program.is_damaged;
    }
    array_sort(&info->functions, compare_functions);
    table_free(&strings_by_id);
    arena_free(&arena);
}

void bpf_info_free(struct bpf_info *info)
{
    array_free(&info->functions);
    array_free(&info->lines);
}

/* Names are bpf_prog_TAG, or bpf_prog_TAG_NAME. */
static uint64_t tag_in(const char *name)
{
    static const char prefix[] = "bpf_prog_";
    if (!starts_with(name, prefix))
        return 0;
    name += strlen(prefix);
    uint64_t tag;
    return parse_hex((struct span){(const uint8_t *)name, strcspn(name, "_")}, &tag) ? tag : 0;
}

static const struct bpf_function *first_like(const struct bpf_info *info,
                                             const struct bpf_function *wanted)
{
    size_t low = 0;
    for (size_t high = info->functions.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_identities(&info->functions.items[middle], wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool found =
        low < info->functions.count && !compare_identities(&info->functions.items[low], wanted);
    return found ? &info->functions.items[low] : NULL;
}

const struct bpf_function *bpf_info_function(const struct bpf_info *info, uint64_t address,
                                             uint64_t size, const char *name)
{
    struct bpf_function wanted = {
        .address = address, .code.size = (size_t)size, .tag = tag_in(name)};
    const struct bpf_function *function = first_like(info, &wanted);
    if (function || !wanted.tag)
        return function;
    wanted.tag = 0;
    return first_like(info, &wanted);
}

const struct bpf_line *bpf_info_line(const struct bpf_info *info,
                                     const struct bpf_function *function, uint64_t address)
{
    if (!function->line_count || address - function->address >= function->code.size)
        return NULL;
    const struct bpf_line *lines = info->lines.items + function->first_line;
    size_t below = count_up_to(lines, function->line_count, address, address);
    return below && lines[below - 1].address >= function->address ? &lines[below - 1] : NULL;
}
