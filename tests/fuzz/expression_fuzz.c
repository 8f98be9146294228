/* A selector byte, then a DWARF expression. */
#include "fuzz.h"
#include "stack_machine.h"
#include "unwind/expression.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct machine machine =
        machine_over((struct span){data, size}, selected_arch(*data), *data >> 7);
    uint64_t result;
    expression_evaluate((struct span){data + 1, size - 1}, &machine,
                        *data & 0x40 ? &machine.stack_address : NULL, &result);
    return 0;
}
