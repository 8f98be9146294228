/* A file that is given without an address: its functions, calls and unwind rules. */
#include "fuzz/fuzz.h"
#include "placement/candidate_code.h"

enum { BYTES_TRIED = 4096 };

static void read_block(const struct code_block *block)
{
    for (uint64_t at = block->start; at < block->end && at - block->start < BYTES_TRIED; at++) {
        const struct decoded_function *function = candidate_function(block->file, at);
        if (!function)
            continue;
        uint8_t marks = function->marks[at - function->start];
        if ((marks & ENDS_CALL) && !function->call_count)
            abort();
        if (marks & ENDS_DIRECT_CALL)
            candidate_call_target(block->file, at);
        if (marks & STARTS_INSTRUCTION)
            candidate_rule(block->file, at);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint16_t machines[] = {EM_X86_64, EM_AARCH64};
    static const struct recording_info info;
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        struct resolver_context context = {.info = &info, .arch = arch_by_elf(machines[i], 8)};
        struct candidates candidates = {&context};
        candidates_adopt(&candidates, "input", file_borrow("input", (struct span){data, size}),
                         NULL);
        for (size_t k = 0; k < MIN(candidates.blocks.count, 16); k++)
            read_block(&candidates.blocks.items[k]);
        candidates_free(&candidates);
    }
    return 0;
}
