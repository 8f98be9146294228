/* A selector byte (0x40: .debug_frame), the size of .eh_frame_hdr in a byte, that, the CFI. */
#include "fuzz.h"
#include "stack_machine.h"
#include "unwind/cfi.h"

enum { ENTRIES_TRIED = 8 };

static void try_addresses(const struct cfi_table *table, const struct arch *arch, uint64_t start)
{
    for (uint64_t offset = 0; offset < 0x10000; offset = offset * 8 + 1) {
        struct rule_draft draft;
        if (cfi_rule(table, arch->unwinding, start + offset, &draft))
            apply_draft(&draft, arch, table->section.bytes, table->big_endian);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader reader = reader_of((struct span){data, size}, false);
    uint8_t selector = read_u8(&reader);
    const struct arch *arch = selected_arch(selector);
    struct elf_section header = {0x1000, read_span(&reader, read_u8(&reader))};
    struct cfi_table table = {{0x2000, read_span(&reader, reader.left)},
                              .is_debug_frame = selector & 0x40,
                              .big_endian = selector >> 7,
                              .word_size = arch->word_size};
    /* An index is used only for the section that it points to, which linkers write like this. */
    struct reader target = reader_at(header.bytes, 4, table.big_endian);
    table.section.address = header.address + 4 + (uint64_t)(int32_t)read_u32(&target);
    cfi_build_index(&table);
    cfi_use_header(&table, header);
    try_addresses(&table, arch, header.address);
    for (size_t i = 0; i < MIN(table.index.count, ENTRIES_TRIED); i++)
        try_addresses(&table, arch, table.index.items[i].start);
    cfi_free(&table);
    return 0;
}
