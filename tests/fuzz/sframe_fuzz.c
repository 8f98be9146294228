/* An .sframe section that lies at 0x2000. */
#include "fuzz.h"
#include "stack_machine.h"
#include "unwind/sframe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_section section = {0x2000, {data, size}};
    const struct arch *arches[] = {arch_by_name("x86_64"), arch_by_name("aarch64")};
    for (uint64_t address = 0x1000; address < 0x1200; address += 7) {
        struct code_bounds bounds;
        struct rule_draft draft;
        const struct arch *arch = arches[address % 2];
        sframe_bounds(section, address, &bounds);
        if (sframe_rule(section, arch->unwinding, address, &draft))
            apply_draft(&draft, arch, section.bytes, false);
    }
    return 0;
}
