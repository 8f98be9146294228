#include "image/jitdump.h"

#include "base/table.h"
#include "base/text.h"

enum { MAGIC = 0x4a695444, HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, FLAG_ARCH_TIMESTAMP = 1 };
enum { CODE_LOAD, CODE_MOVE, CODE_DEBUG_INFO, CODE_CLOSE, CODE_UNWINDING_INFO };

enum { RECORD_ALIGNMENT = 8, LINE_NUMBERS_SIZE = 16 };

#define SAME_FILE "\xff"

/* V8 and LLVM add the size of an ELF header to the addresses of lines, to suit `perf inject`. */
enum { INJECT_LINE_BIAS = 0x40 };

/* An address with more loads than this counts as reused, whatever their names. */
enum { REPEAT_LIMIT = 256 };

struct record {
    uint32_t type;
    uint64_t time;
    struct reader body;
};

struct reading {
    struct jitdump *dump;
    struct table pending_lines; /* records, by the address of the code that they announce */
    uint64_t pending_unwind;
    uint64_t lowest_line_offset;
    bool has_moves;
};

static struct record read_record(struct reader *records)
{
    struct record record = {.type = read_u32(records)};
    uint64_t size = read_u32(records);
    record.time = read_u64(records);
    record.body = read_part(records, size - RECORD_HEADER_SIZE);
    return record;
}

static struct reader body_at(const struct jitdump *dump, uint64_t offset)
{
    struct reader records = reader_at(dump->file->bytes, offset, dump->big_endian);
    return read_record(&records).body;
}

static void read_load(struct reading *reading, struct record *record, uint64_t offset)
{
    struct jit_code code = {.time = record->time, .record = offset};
    read_skip(&record->body, 16); /* pid, tid and vma */
    code.start = code.loaded_at = read_u64(&record->body);
    code.size = read_u64(&record->body);
    read_skip(&record->body, 8); /* its number */
    code.name = read_string(&record->body);
    /* Some JITs leave the code out. */
    if (code.size && code.size <= record->body.left)
        code.bytes = record->body.next;

    const uint8_t *lines = table_get(&reading->pending_lines, code.start);
    if (lines) {
        code.line_record = (uint64_t)(lines - reading->dump->file->bytes.data);
        table_remove(&reading->pending_lines, code.start);
    }
    code.unwind_record = reading->pending_unwind;
    reading->pending_unwind = 0;
    if (!*code.name)
        code.name = NULL;
    if (!record->body.failed)
        array_push(&reading->dump->codes, code);
}

/* Adds the place left and the place taken; follow_moves() finds what it was that moved. */
static void read_move(struct reading *reading, struct record *record, uint64_t offset)
{
    read_skip(&record->body, 16); /* pid, tid and vma */
    struct jit_code left = {.time = record->time, .record = offset};
    left.start = left.loaded_at = read_u64(&record->body);
    uint64_t target = read_u64(&record->body);
    left.size = read_u64(&record->body);
    if (record->body.failed || target == left.start)
        return;
    struct jit_code taken = left;
    taken.start = target;
    array_push(&reading->dump->codes, left);
    array_push(&reading->dump->codes, taken);
    reading->has_moves = true;
}

static void note_lines(struct reading *reading, struct record *record, uint64_t offset)
{
    uint64_t start = read_u64(&record->body);
    if (!read_u64(&record->body))
        return;
    uint64_t first_offset = read_u64(&record->body) - start;
    reading->lowest_line_offset = MIN(reading->lowest_line_offset, first_offset);
    table_put(&reading->pending_lines, start, (void *)(reading->dump->file->bytes.data + offset));
}

static bool is_padding(struct reader rest)
{
    while (rest.left && !*rest.next)
        read_u8(&rest);
    return !rest.left;
}

static void read_records(struct reading *reading, struct reader records, struct notes *notes)
{
    const struct file *file = reading->dump->file;
    size_t first_bad = 0;
    while (records.left) {
        struct reader rest = records;
        size_t offset = file->bytes.size - records.left;
        struct record record = read_record(&records);
        reading->dump->is_cut = records.failed && !is_padding(rest);
        if (reading->dump->is_cut)
            notes_add(notes,
                      "the jitdump %s is cut short or damaged at offset %zu; the whole records "
                      "before that are used",
                      file->path, offset);
        if (records.failed)
            break;
        if (record.type == CODE_LOAD || record.type == CODE_MOVE)
            reading->dump->used_size = file->bytes.size - records.left;
        if (record.type == CODE_LOAD)
            read_load(reading, &record, offset);
        else if (record.type == CODE_MOVE)
            read_move(reading, &record, offset);
        else if (record.type == CODE_DEBUG_INFO)
            note_lines(reading, &record, offset);
        else if (record.type == CODE_UNWINDING_INFO)
            reading->pending_unwind = offset;
        if (record.body.failed && !first_bad)
            first_bad = offset;
    }
    if (first_bad)
        notes_add(notes, "the jitdump %s has records that are too short, the first at offset %zu",
                  file->path, first_bad);
}

static bool has_moved_in(const struct jit_code *code)
{
    return code->start != code->loaded_at;
}

static int compare_codes(const void *first, const void *second)
{
    const struct jit_code *a = first;
    const struct jit_code *b = second;
    if (a->time != b->time)
        return ORDER(a->time, b->time);
    return a->record != b->record ? ORDER(a->record, b->record)
                                  : ORDER(has_moved_in(a), has_moved_in(b));
}

/* Threads of a JIT may write their records a little out of order. */
static void sort_by_time(struct jitdump *dump)
{
    for (size_t i = 1; i < dump->codes.count; i++) {
        if (dump->codes.items[i].time < dump->codes.items[i - 1].time) {
            array_sort(&dump->codes, compare_codes);
            return;
        }
    }
}

static void follow_moves(struct jitdump *dump)
{
    struct table present = {0};
    array_each (code, &dump->codes) {
        const struct jit_code *source =
            has_moved_in(code) ? table_get(&present, code->loaded_at) : NULL;
        if (source) {
            table_remove(&present, code->loaded_at);
            code->name = source->name;
            code->bytes = code->size <= source->size ? source->bytes : NULL;
            code->loaded_at = source->loaded_at;
            code->line_record = source->line_record;
            code->unwind_record = source->unwind_record;
        }
        if (code->name)
            table_put(&present, code->start, code);
    }
    table_free(&present);
}

void jitdump_read(struct jitdump *dump, const struct file *file, struct notes *notes)
{
    struct reader header = reader_of(file->bytes, false);
    uint32_t magic = read_u32(&header);
    header.big_endian = magic == __builtin_bswap32(MAGIC);
    read_skip(&header, 4); /* the version */
    uint32_t header_size = read_u32(&header);
    *dump = (struct jitdump){.file = file, .big_endian = header.big_endian};
    dump->machine = read_u32(&header);
    read_skip(&header, 16); /* padding, pid and time */
    dump->counts_cycles = read_u64(&header) & FLAG_ARCH_TIMESTAMP;
    if (header.failed || (magic != MAGIC && !header.big_endian) || header_size < HEADER_SIZE) {
        notes_add(notes, "%s is not a jitdump, or is cut short within its header", file->path);
        dump->is_cut = true;
        return;
    }

    dump->used_size = dump->header_size = (uint32_t)MIN(header_size, file->bytes.size);
    struct reading reading = {.dump = dump, .lowest_line_offset = UINT64_MAX};
    read_records(&reading, reader_at(file->bytes, header_size, dump->big_endian), notes);
    table_free(&reading.pending_lines);
    dump->line_bias = reading.lowest_line_offset >= INJECT_LINE_BIAS ? INJECT_LINE_BIAS : 0;
    sort_by_time(dump);
    if (reading.has_moves)
        follow_moves(dump);
    array_each (code, &dump->codes)
        range_index_add(&dump->index, code->start, code->start + code->size);
    range_index_finish(&dump->index);
}

void jitdump_free(struct jitdump *dump)
{
    array_free(&dump->codes);
    range_index_free(&dump->index);
}

const struct jit_code *jitdump_find(const struct jitdump *dump, uint64_t address, uint64_t time)
{
    size_t number = range_index_find(&dump->index, address);
    if (number && dump->codes.items[number - 1].time > time) {
        size_t earlier = count_up_to(dump->codes.items, number, time, time);
        number = range_index_find_below(&dump->index, address, earlier + 1);
    }
    return number && dump->codes.items[number - 1].name ? &dump->codes.items[number - 1] : NULL;
}

void jitdump_changes_around(const struct jitdump *dump, uint64_t address, uint64_t time,
                            uint64_t *before, uint64_t *after)
{
    size_t later = count_up_to(dump->codes.items, dump->codes.count, time, time) + 1;
    size_t last = range_index_find_below(&dump->index, address, later);
    size_t next = range_index_find_from(&dump->index, address, later);
    *before = last ? dump->codes.items[last - 1].time : 0;
    *after = next ? dump->codes.items[next - 1].time : UINT64_MAX;
}

const struct jit_code *jitdump_find_any_time(const struct jitdump *dump, uint64_t address,
                                             bool *reused)
{
    const struct jit_code *last = NULL;
    *reused = false;
    size_t number = SIZE_MAX;
    for (int repeats = 0;
         !*reused && (number = range_index_find_below(&dump->index, address, number)); repeats++) {
        const struct jit_code *code = &dump->codes.items[number - 1];
        if (!last && code->name)
            last = code;
        *reused = repeats == REPEAT_LIMIT || (code->name && !same_string(code->name, last->name));
    }
    return last;
}

static int compare_lines(const void *first, const void *second)
{
    const struct jit_line *a = first;
    const struct jit_line *b = second;
    return a->offset != b->offset ? ORDER(a->offset, b->offset) : ORDER(a->position, b->position);
}

/* The PATH of a V8 function, whose name is "KIND:FUNCTION PATH:LINE[:COLUMN]"; or nothing. */
static struct span script_of(const char *name)
{
    const char *start = strchr(name, ' ');
    const char *end = start ? strrchr(start, ':') : NULL;
    if (!end)
        return (struct span){0};
    const char *line = memrchr(start, ':', (size_t)(end - start));
    if (line && line + 1 + strspn(line + 1, "0123456789") == end)
        end = line;
    return (struct span){(const uint8_t *)start + 1, (size_t)(end - start - 1)};
}

/* Passes over the mark with which node 18 repeats a path, if it comes next. */
static bool skip_same_file(struct reader *entries)
{
    struct reader rest = *entries;
    if (read_u8(&rest) != (uint8_t)SAME_FILE[0] || read_u8(&rest) || rest.failed)
        return false;
    *entries = rest;
    return true;
}

/*
 * In place of a script's path, node 18 and 20 often write as many bytes from the heap, with NULs
 * among them. Whether that is so for all these entries, and each time with the same bytes.
 */
static bool has_garbled_paths(struct reader entries, uint64_t count, size_t path_size)
{
    struct span first = {0};
    for (; count && !entries.failed; count--) {
        read_skip(&entries, LINE_NUMBERS_SIZE);
        if (first.size && skip_same_file(&entries))
            continue;
        struct span path = read_span(&entries, path_size);
        first = first.size ? first : path;
        if (read_u8(&entries) || !path.size || !memchr(path.data, 0, path.size) ||
            memcmp(path.data, first.data, path.size) != 0)
            return false;
    }
    return first.size && !entries.failed && entries.left < RECORD_ALIGNMENT;
}

jit_line_list jitdump_lines(const struct jitdump *dump, const struct jit_code *code,
                            struct arena *arena)
{
    jit_line_list lines = {0};
    if (!code->line_record)
        return lines;
    struct reader body = body_at(dump, code->line_record);
    read_skip(&body, 8); /* the code's address */
    uint64_t count = read_u64(&body);
    struct span script = script_of(code->name);
    bool garbled = has_garbled_paths(body, count, script.size);
    const char *file = garbled ? arena_copy(arena, script.data, script.size) : NULL;
    for (; count; count--) {
        uint64_t offset = read_u64(&body) - code->loaded_at - dump->line_bias;
        uint32_t line = read_u32(&body);
        read_skip(&body, 4); /* the column */
        if (garbled && !(lines.count && skip_same_file(&body)))
            read_skip(&body, script.size + 1);
        const char *path = garbled ? SAME_FILE : read_string(&body);
        /* Once one entry is nonsense, none can be trusted. */
        if (body.failed || offset > UINT32_MAX) {
            array_free(&lines);
            break;
        }
        if (strcmp(path, SAME_FILE) != 0)
            file = path;
        array_push(&lines, (struct jit_line){offset, file, line, (uint32_t)lines.count});
    }
    array_sort(&lines, compare_lines);
    return lines;
}

struct span jitdump_eh_frame(const struct jitdump *dump, const struct jit_code *code,
                             uint64_t *address)
{
    if (!code->unwind_record)
        return (struct span){0};
    /* It is written as if it followed the code, with its .eh_frame_hdr after it. */
    *address = code->start + ((code->size + 7) & ~UINT64_C(7));
    struct reader body = body_at(dump, code->unwind_record);
    uint64_t size = read_u64(&body);
    uint64_t header_size = read_u64(&body);
    read_skip(&body, 8); /* how much of it is in memory */
    return read_span(&body, size > header_size ? size - header_size : 0);
}
