/* A byte with the byte order and the number of index entries, the index, and then .ARM.extab. */
#include "fuzz.h"
#include "stack_machine.h"
#include "unwind/exidx.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = {data, size};
    struct reader reader = reader_of(input, false);
    uint8_t selector = read_u8(&reader);
    struct exidx_table table = {{0x100, read_items(&reader, selector & 15, 8)},
                                .big_endian = selector >> 7};
    table.entries = (struct elf_section){0x200, read_span(&reader, reader.left)};
    for (uint64_t address = 0; address < 0x200; address += 0x40) {
        struct rule_draft draft;
        if (exidx_rule(&table, address, &draft))
            apply_draft(&draft, arch_by_name("arm"), input, table.big_endian);
    }
    return 0;
}
