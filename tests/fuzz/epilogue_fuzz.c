/* A selector byte (0x40: Thumb, 0x20: after a call), a starting offset, and machine code. */
#include "fuzz.h"
#include "stack_machine.h"
#include "unwind/epilogue.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const struct arch *arch = selected_arch(data[0]);
    const struct arch_unwinding *unwinding = arch->unwinding;
    struct code_point code = {{data + 2, size - 2}, data[1], data[0] >> 7, data[0] & 0x40};
    unwinding->follows_call(code);
    if (unwinding->pushed_in_plt)
        unwinding->pushed_in_plt(code);
    if (unwinding->pushed_outside_frame)
        unwinding->pushed_outside_frame(code);
    if (unwinding->looks_like_thumb)
        unwinding->looks_like_thumb(code);
    struct epilogue_question question = {arch, code, .after_call = data[0] & 0x20,
                                         .instruction_limit = 2000};
    struct rule_draft draft;
    if (unwinding->decode && epilogue_rule(&question, &draft))
        apply_draft(&draft, arch, code.bytes, code.big_endian);
    return 0;
}
