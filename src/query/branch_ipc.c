#include "query/branch_ipc.h"

#include "disasm/branch_kind.h"
#include "disasm/length.h"
#include "query/branch_counts.h"

struct function_sums {
    const struct site_symbol *symbol;
    uint64_t instructions;
    uint64_t cycles;
    uint64_t size;
    uint64_t covered;
    uint64_t lowest_start; /* of the blocks so far, which come from the last to the first */
};

/* 0 if there are no bytes, or the block cannot have run. */
static uint64_t count_instructions(const struct block_entry *block, uint64_t *end)
{
    const struct frame *frame = block->branch->frame;
    uint64_t last = block->branch->address;
    size_t size = (size_t)(last - block->start->address) + INSTRUCTION_SIZE_LIMIT;
    AUTO_FREE uint8_t *bytes = memory_new(size, 1);
    struct code_origin origin;
    size =
        object_read(frame->object, block->start->address, block->first.time, bytes, size, &origin);
    struct code code = {frame->object->arch, frame->object->big_endian, frame->function->is_thumb,
                        .address = block->start->address, .bytes = {bytes, size}};
    for (uint64_t count = 1; code.arch && code.bytes.size && code.address <= last; count++) {
        size_t length = instruction_length(&code);
        *end = last + length;
        if (length && code.address == last)
            return count;
        if (!length || (!frame->in_kernel && always_branches(&code)))
            break;
        code.address += length;
        code.bytes = (struct span){code.bytes.data + length, code.bytes.size - length};
    }
    return 0;
}

static void add_block(struct table *functions, struct arena *arena, const struct block_entry *block)
{
    const struct site *branch = block->branch;
    if (!block->sums.cycles || !block->start || block->start->symbol != branch->symbol ||
        !branch->frame->function)
        return;
    uint64_t end, instructions = count_instructions(block, &end);
    if (!instructions)
        return;
    struct function_sums *sums = table_get(functions, (uintptr_t)branch->symbol);
    if (!sums) {
        sums = ARENA_NEW(arena, struct function_sums);
        *sums = (struct function_sums){branch->symbol, .size = branch->size,
                                       .lowest_start = UINT64_MAX};
        table_add(functions, (uintptr_t)branch->symbol, sums);
    }
    sums->instructions += instructions * block->sums.timed;
    sums->cycles += block->sums.cycles;
    if (block->start->address < sums->lowest_start) {
        sums->covered += MIN(end, sums->lowest_start) - block->start->address;
        sums->lowest_start = block->start->address;
    }
}

void profile_describe_ipc(const struct profile *profile, struct table *texts, struct arena *arena)
{
    AUTO(block_list_free) block_list blocks = profile_blocks(profile);
    AUTO(table_free) struct table functions = {0};
    for (size_t i = blocks.count; i--;)
        add_block(&functions, arena, blocks.items[i]);
    const struct function_sums *sums;
    for (size_t at = 0; (sums = table_next(&functions, &at));)
        table_add(texts, (uintptr_t)sums->symbol,
                  arena_format(arena, "%-5.2f [%5.1f%%]",
                               (double)sums->instructions / (double)sums->cycles,
                               percent_of(MIN(sums->covered, sums->size), sums->size)));
}
