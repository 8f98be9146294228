#include "debuginfo/identities.h"

#include <dwarf.h>

const char *callee_at(struct unit *unit, const struct function_body *caller,
                      uint64_t return_address)
{
    struct abbreviations table = unit_prepare(unit);
    struct reader reader = unit_reader(unit, caller->offset);
    size_t depth = 0;
    do {
        uint64_t offset = unit_offset_of(unit, &reader);
        const struct abbreviation *shape = entry_start(&reader, table);
        if (!shape) {
            depth -= depth > 0;
            continue;
        }
        depth += shape->has_children;
        if (shape->tag != DW_TAG_call_site && shape->tag != DW_TAG_GNU_call_site) {
            entry_skip(&reader, shape, unit->encoding);
            continue;
        }
        struct entry call;
        uint64_t address;
        entry_read(&reader, shape, unit->encoding, &call);
        if (!reader.failed && unit_address(unit, entry_value(&call, AT_LOW_PC), &address) &&
            address == return_address)
            return entry_name(unit, offset);
    } while (depth && reader.left);
    return NULL;
}

void collect_definitions(struct unit *unit, struct table *hashes)
{
    struct abbreviations table = unit_prepare(unit);
    struct reader reader = unit_reader(unit, unit->root_offset);
    while (reader.left) {
        uint64_t offset = unit_offset_of(unit, &reader);
        const struct abbreviation *shape = entry_start(&reader, table);
        if (!shape)
            continue;
        entry_skip(&reader, shape, unit->encoding);
        const char *name = shape->tag == DW_TAG_subprogram && describes_code(shape->present)
                               ? entry_name(unit, offset)
                               : NULL;
        if (name)
            table_put(hashes, hash_string(name), unit);
    }
}
