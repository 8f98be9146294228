#include "analysis/annotate/listing.h"

#include <stdio.h>

enum { SAMPLED = 0x80, CONTENT_MASK = 0x7f };

struct lister {
    const struct subject *subject;
    uint8_t *map;   /* for each byte: an enum content, and SAMPLED */
    bool is_marked; /* the file says where the data is, so nothing need be inferred */
    bool is_adrift; /* past undecoded bytes, boundaries are a guess until the next sample */
};

static void paint(struct lister *lister, uint64_t offset, uint64_t size, enum content content)
{
    size_t limit = lister->subject->bytes.size;
    for (uint64_t at = offset; at < limit && at - offset < size; at++)
        lister->map[at] = (uint8_t)((lister->map[at] & SAMPLED) | content);
}

static void paint_marks(struct lister *lister)
{
    const struct subject *subject = lister->subject;
    const struct content_mark *marks = subject->notes->marks.items;
    size_t count = subject->notes->marks.count;
    uint64_t start = subject->function->start - subject->bias;
    for (size_t i = start ? count_up_to(marks, count, address, start - 1) : 0;
         i < count && marks[i].address - start < subject->bytes.size; i++)
        paint(lister, marks[i].address - start,
              i + 1 < count ? marks[i + 1].address - marks[i].address : UINT64_MAX,
              marks[i].content);
    lister->is_marked = count > 0;
}

/* After Thumb's `tbb [pc, r]` or `tbh`, the table ends where the first of its targets begins. */
static void paint_branch_table(struct lister *lister, const struct code *code)
{
    const struct subject *subject = lister->subject;
    struct reader reader = reader_of(code->bytes, false);
    if (!code->is_thumb || (read_u32(&reader) & 0xffe0ffff) != 0xf000e8df)
        return;
    bool halfwords = code->bytes.data[2] & 0x10;
    uint64_t start = code->address + code->bytes.size - subject->function->start;
    struct reader table = reader_at(subject->bytes, start, code->big_endian);
    size_t size = 0;
    for (size_t end = table.left; size < end;) {
        size_t target = 2 * (size_t)(halfwords ? read_u16(&table) : read_u8(&table));
        size += halfwords ? 2 : 1;
        if (target < size)
            break;
        end = MIN(end, target);
    }
    paint(lister, start, size + size % 2, CONTENT_DATA);
}

/* Without mapping symbols, what the code loads from further on in itself is data. */
static void infer_data(struct lister *lister, const struct listed *listed)
{
    const struct instruction *instruction = &listed->instruction;
    if (instruction->literal_size && instruction->reference > listed->code.address)
        paint(lister, instruction->reference - lister->subject->function->start,
              instruction->literal_size, CONTENT_DATA);
    paint_branch_table(lister, &listed->code);
}

/* How many of `size` bytes can belong to one line. */
static size_t unbroken_size(const struct lister *lister, size_t offset, size_t size)
{
    const uint8_t *map = lister->map + offset;
    size_t length = 1;
    while (length < size && (map[length] & CONTENT_MASK) == (map[0] & CONTENT_MASK) &&
           !(lister->is_adrift && (map[length] & SAMPLED)))
        length++;
    return length;
}

static void describe_data(const struct lister *lister, size_t offset, struct listed *listed)
{
    const struct code *code = &listed->code;
    size_t to_alignment = 4 - code->address % 4;
    size_t size = unbroken_size(lister, offset, MIN(to_alignment, code->bytes.size));
    struct instruction *instruction = &listed->instruction;
    describe_as_bytes((struct span){code->bytes.data, size}, instruction);
    struct reader reader = reader_of(code->bytes, code->big_endian);
    if (size == 4)
        snprintf(instruction->text, sizeof instruction->text, ".word 0x%08x", read_u32(&reader));
}

static bool list_one(struct disassembler *disassembler, struct lister *lister, size_t offset,
                     struct listed *listed, struct error *error)
{
    struct instruction *instruction = &listed->instruction;
    if (lister->map[offset] & SAMPLED)
        lister->is_adrift = false;
    if ((lister->map[offset] & CONTENT_MASK) == CONTENT_DATA) {
        describe_data(lister, offset, listed);
        return true;
    }
    if (!disassemble(disassembler, &listed->code, instruction, error))
        return false;
    lister->is_adrift |= instruction->kind == INSTRUCTION_UNDECODED;
    size_t room = unbroken_size(lister, offset, instruction->length);
    if (room < instruction->length)
        describe_as_bytes((struct span){listed->code.bytes.data, room}, instruction);
    return true;
}

static void draw_map(struct lister *lister)
{
    const struct subject *subject = lister->subject;
    paint(lister, 0, UINT64_MAX, subject->function->is_thumb ? CONTENT_THUMB : CONTENT_CODE);
    if (subject->notes)
        paint_marks(lister);
    for (size_t i = 0; i < subject->hit_count; i++) {
        uint64_t offset = subject->hits[i].address - subject->function->start;
        if (offset < subject->bytes.size)
            lister->map[offset] |= SAMPLED;
    }
}

bool list_code(struct disassembler *disassembler, const struct subject *subject, listing *list,
               struct error *error)
{
    const struct object *object = subject->function->object;
    AUTO_FREE uint8_t *map = memory_new(subject->bytes.size, 1);
    struct lister lister = {subject, map};
    draw_map(&lister);
    bool continues = false;
    for (size_t offset = 0; offset < subject->bytes.size;) {
        struct listed listed = {{
            .arch = object->arch,
            .big_endian = object->big_endian,
            .is_thumb = (map[offset] & CONTENT_MASK) == CONTENT_THUMB && object->arch &&
                        object->arch->mode_in_low_bit,
            .continues = continues,
            .address = subject->function->start + offset,
            .bytes = {subject->bytes.data + offset, subject->bytes.size - offset},
        }};
        if (!list_one(disassembler, &lister, offset, &listed, error))
            return false;
        listed.code.bytes.size = listed.instruction.length;
        if (!lister.is_marked)
            infer_data(&lister, &listed);
        array_push(list, listed);
        continues = (map[offset] & CONTENT_MASK) != CONTENT_DATA;
        offset += listed.instruction.length;
    }
    return true;
}

struct listed *listed_at(const listing *list, uint64_t address)
{
    size_t count = count_up_to(list->items, list->count, code.address, address);
    return count && list->items[count - 1].code.address == address ? &list->items[count - 1] : NULL;
}
