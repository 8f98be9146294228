#include "debuginfo/form.h"

#include <dwarf.h>

int form_size(uint64_t form, struct encoding encoding)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return encoding.address_size;
    case DW_FORM_ref_addr:
        return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return encoding.offset_size;
    case DW_FORM_string:
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
    case DW_FORM_block:
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
    case DW_FORM_exprloc:
    case DW_FORM_indirect:
        return FORM_VARIABLE;
    default:
        return FORM_UNKNOWN;
    }
}

uint64_t read_sized(struct reader *reader, unsigned size)
{
    if (size == 4 || size == 8)
        return read_word(reader, size);
    struct span bytes = read_span(reader, size);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | bytes.data[reader->big_endian ? i : bytes.size - 1 - i];
    return number;
}

struct value read_value(struct reader *reader, uint64_t form, struct encoding encoding)
{
    if (form == DW_FORM_indirect)
        form = read_number(reader);
    struct value value = {.form = (uint16_t)form};
    int size = form_size(form, encoding);
    if (size >= 0) {
        value.number = read_sized(reader, (unsigned)size);
        return value;
    }
    if (size == FORM_UNKNOWN || form == DW_FORM_indirect) {
        reader_fail(reader);
        return (struct value){0};
    }
    if (form == DW_FORM_exprloc || form == DW_FORM_block1)
        value.number = reader->left;
    switch (form) {
    case DW_FORM_string:
        value.text = read_string(reader);
        break;
    case DW_FORM_sdata:
        value.number = (uint64_t)read_sleb128(reader);
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        read_skip(reader, read_number(reader));
        break;
    case DW_FORM_block1:
        read_skip(reader, read_u8(reader));
        break;
    case DW_FORM_block2:
        read_skip(reader, read_u16(reader));
        break;
    case DW_FORM_block4:
        read_skip(reader, read_u32(reader));
        break;
    default:
        value.number = read_number(reader);
    }
    return value;
}

struct reader read_unit_body(struct reader *section, uint8_t *offset_size)
{
    uint32_t length = read_u32(section);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return read_part(section, length == UINT32_MAX ? read_u64(section) : length);
}
