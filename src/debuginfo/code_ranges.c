#include "debuginfo/code_ranges.h"

#include <dwarf.h>

/* What one entry's list is being read into. */
struct list_reading {
    struct code_ranges *ranges;
    const struct unit *unit;
    size_t owner;
    uint64_t base;
    bool base_discarded;
};

void code_ranges_add(struct code_ranges *ranges, const struct dwarf_file *file, uint64_t start,
                     uint64_t end, size_t owner)
{
    if (start < file->lowest_code || end <= start)
        return;
    array_push(&ranges->owners, owner);
    range_index_add(&ranges->index, start, end);
}

static void add(struct list_reading *reading, uint64_t start, uint64_t end)
{
    code_ranges_add(reading->ranges, reading->unit->file, start, end, reading->owner);
}

static void add_offsets(struct list_reading *reading, uint64_t start, uint64_t end)
{
    if (!reading->base_discarded && reading->base + start >= reading->base)
        add(reading, reading->base + start, reading->base + end);
}

static void set_base(struct list_reading *reading, uint64_t base)
{
    reading->base = base;
    reading->base_discarded = base < reading->unit->file->lowest_code;
}

/* Entries may share a list, but not so often that the work outgrows the file. */
static bool may_read_more(struct list_reading *reading, const struct reader *list)
{
    const struct dwarf_sections *sections = &reading->unit->file->sections;
    uint64_t limit =
        (uint64_t)sections->info.size + sections->ranges.size + sections->range_lists.size;
    return list->left && reading->ranges->list_items_read++ < limit;
}

/* DWARF 2 to 4. */
static void read_pairs(struct list_reading *reading, uint64_t offset)
{
    const struct unit *unit = reading->unit;
    unsigned size = unit->encoding.address_size;
    struct reader list =
        reader_at(unit->file->sections.ranges, unit->ranges_base + offset, unit->file->big_endian);
    while (may_read_more(reading, &list)) {
        uint64_t start = read_word(&list, size);
        uint64_t end = read_word(&list, size);
        if (!start && !end)
            return;
        if (start == (size == 4 ? UINT32_MAX : UINT64_MAX)) {
            set_base(reading, end);
            /* Here a base of 0 announces absolute addresses. */
            reading->base_discarded &= end != 0;
        } else {
            add_offsets(reading, start, end);
        }
    }
}

static uint64_t read_list_address(const struct unit *unit, struct reader *list, bool indexed)
{
    return indexed ? unit_indexed_address(unit, read_number(list))
                   : read_word(list, unit->encoding.address_size);
}

/* DWARF 5. */
static void read_list(struct list_reading *reading, struct value value)
{
    const struct unit *unit = reading->unit;
    struct span section = unit->file->sections.range_lists;
    uint64_t offset = value.number;
    if (value.form == DW_FORM_rnglistx) {
        struct reader offsets = reader_at(section, unit->range_lists_base, unit->file->big_endian);
        read_items(&offsets, value.number, unit->encoding.offset_size);
        offset = unit->range_lists_base + read_word(&offsets, unit->encoding.offset_size);
        if (offsets.failed)
            return;
    }
    struct reader list = reader_at(section, offset, unit->file->big_endian);
    while (may_read_more(reading, &list)) {
        uint8_t kind = read_u8(&list);
        uint64_t start;
        switch (kind) {
        case DW_RLE_base_address:
        case DW_RLE_base_addressx:
            set_base(reading, read_list_address(unit, &list, kind == DW_RLE_base_addressx));
            break;
        case DW_RLE_offset_pair:
            start = read_number(&list);
            add_offsets(reading, start, read_number(&list));
            break;
        case DW_RLE_start_end:
        case DW_RLE_startx_endx:
            start = read_list_address(unit, &list, kind == DW_RLE_startx_endx);
            add(reading, start, read_list_address(unit, &list, kind == DW_RLE_startx_endx));
            break;
        case DW_RLE_start_length:
        case DW_RLE_startx_length:
            start = read_list_address(unit, &list, kind == DW_RLE_startx_length);
            add(reading, start, start + read_number(&list));
            break;
        default:
            return;
        }
    }
}

bool code_ranges_add_entry(struct code_ranges *ranges, const struct unit *unit,
                           const struct entry *entry, size_t owner)
{
    struct list_reading reading = {ranges, unit, owner, unit->base_address};
    size_t before = ranges->owners.count;
    struct value list = entry_value(entry, AT_RANGES);
    struct value high = entry_value(entry, AT_HIGH_PC);
    uint64_t start;
    uint64_t end;
    if (list.form && unit->encoding.version == 5)
        read_list(&reading, list);
    else if (list.form)
        read_pairs(&reading, list.number);
    else if (unit_address(unit, entry_value(entry, AT_LOW_PC), &start))
        add(&reading, start, unit_address(unit, high, &end) ? end : start + high.number);
    return ranges->owners.count > before;
}

void code_ranges_finish(struct code_ranges *ranges, enum precedence precedence)
{
    ranges->precedence = precedence;
    range_index_finish(&ranges->index);
}

void code_ranges_free(struct code_ranges *ranges)
{
    range_index_free(&ranges->index);
    array_free(&ranges->owners);
}

bool code_ranges_find(const struct code_ranges *ranges, uint64_t address, size_t *owner)
{
    size_t number = ranges->precedence == LAST_WINS
                        ? range_index_find(&ranges->index, address)
                        : range_index_find_from(&ranges->index, address, 1);
    if (number)
        *owner = ranges->owners.items[number - 1];
    return number;
}
