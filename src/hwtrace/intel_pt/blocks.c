#include "hwtrace/intel_pt/blocks.h"

#include "arch/descriptors.h"
#include "disasm/length.h"

enum { LONGEST = 15, RUN_SIZE_LIMIT = UINT8_MAX - LONGEST };
/* Set in the key of a block that has a life. */
enum { KEY_OF_LIFE = 2 };

enum {
    FLOW_JCC = FLOW_BRANCH | FLOW_CONDITIONAL,
    FLOW_JUMPS_INDIRECTLY = FLOW_BRANCH | FLOW_INDIRECT_JUMP,
    FLOW_CALLS = FLOW_BRANCH | FLOW_CALL,
    FLOW_RETURNS = FLOW_BRANCH | FLOW_RETURN,
};

struct branch_kind {
    enum block_ending ending;
    uint16_t flow; /* 0: no branch */
};

size_t x86_instruction_size(enum instruction_set set, struct span code)
{
    if (set == INSTRUCTIONS_16_BIT)
        return 0;
    return instruction_length(
        &(struct code){set == INSTRUCTIONS_64_BIT ? &arch_x86_64 : &arch_i386, .bytes = code});
}

static bool is_prefix(uint8_t byte, enum instruction_set set)
{
    static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                     0x66, 0x67, 0xf0, 0xf2, 0xf3};
    return (set == INSTRUCTIONS_64_BIT && byte >> 4 == 4) || memchr(legacy, byte, sizeof legacy);
}

/* After the escape 0F. */
static struct branch_kind kind_of_escaped(struct reader *code, bool has_prefix)
{
    uint8_t opcode = read_u8(code);
    if (opcode >> 4 == 8)
        return (struct branch_kind){ENDS_CONDITIONAL, FLOW_JCC};
    if (opcode == 0x05 || opcode == 0x34) /* syscall, sysenter */
        return (struct branch_kind){ENDS_INDIRECT, FLOW_CALLS | FLOW_SYSCALL};
    if (opcode == 0x07 || opcode == 0x35)
        return (struct branch_kind){ENDS_INDIRECT, FLOW_RETURNS | FLOW_SYSCALL};
    uint8_t operation = opcode == 0x01 ? read_u8(code) : 0;
    if (operation == 0xc2 || operation == 0xc3) /* vmlaunch, vmresume */
        return (struct branch_kind){ENDS_INDIRECT, FLOW_CALLS | FLOW_VM_ENTRY};
    /* rsm; erets, eretu and uiret */
    if (opcode == 0xaa || (has_prefix && (operation == 0xca || operation == 0xec)))
        return (struct branch_kind){ENDS_INDIRECT, FLOW_RETURNS | FLOW_INTERRUPT};
    return (struct branch_kind){0};
}

/* Leaves `code` at the displacement of a direct branch. */
static struct branch_kind kind_of(struct reader *code, enum instruction_set set)
{
    size_t size = code->left;
    uint8_t opcode = read_u8(code);
    while (is_prefix(opcode, set))
        opcode = read_u8(code);
    if (opcode == 0xd5 && set == INSTRUCTIONS_64_BIT) { /* REX2 */
        uint8_t payload = read_u8(code);
        opcode = read_u8(code);
        if (payload >> 7 || (opcode != 0xff && opcode != 0xa1))
            return (struct branch_kind){0};
        if (opcode == 0xa1) /* jmpabs, whose target the trace gives */
            return (struct branch_kind){ENDS_INDIRECT, FLOW_BRANCH};
    }
    if (opcode >> 4 == 7 || (opcode >= 0xe0 && opcode <= 0xe3))
        return (struct branch_kind){ENDS_CONDITIONAL, FLOW_JCC};
    switch (opcode) {
    case 0x0f:
        return kind_of_escaped(code, size - code->left > 1);
    case 0xe8:
        return (struct branch_kind){ENDS_CALL, FLOW_CALLS};
    case 0xe9:
    case 0xeb:
        return (struct branch_kind){ENDS_JUMP, FLOW_BRANCH};
    case 0xc2:
    case 0xc3:
        return (struct branch_kind){ENDS_RETURN, FLOW_RETURNS};
    case 0xca:
    case 0xcb:
        return (struct branch_kind){ENDS_INDIRECT, FLOW_RETURNS};
    case 0xcf:
        return (struct branch_kind){ENDS_INDIRECT, FLOW_RETURNS | FLOW_INTERRUPT};
    case 0xcc:
    case 0xcd:
    case 0xf1:
        return (struct branch_kind){ENDS_INDIRECT, FLOW_CALLS | FLOW_INTERRUPT};
    case 0x9a:
        return (struct branch_kind){ENDS_INDIRECT, FLOW_CALLS};
    case 0xea:
        return (struct branch_kind){ENDS_INDIRECT, FLOW_BRANCH};
    case 0xff: {
        static const struct branch_kind by_operation[8] = {
            [2] = {ENDS_INDIRECT_CALL, FLOW_CALLS},
            [3] = {ENDS_INDIRECT, FLOW_CALLS},
            [4] = {ENDS_INDIRECT, FLOW_JUMPS_INDIRECTLY},
            [5] = {ENDS_INDIRECT, FLOW_BRANCH}};
        return by_operation[read_u8(code) >> 3 & 7];
    }
    default:
        return (struct branch_kind){0};
    }
}

static uint64_t direct_target(struct reader *code, enum instruction_set set, uint64_t next)
{
    if (code->left == 2)
        return (uint16_t)(next + read_u16(code));
    int64_t distance = code->left == 1 ? (int8_t)read_u8(code) : (int32_t)read_u32(code);
    uint64_t target = next + (uint64_t)distance;
    return set == INSTRUCTIONS_64_BIT ? target : (uint32_t)target;
}

/* False if the block ends with or before the instruction. */
static bool add_instruction(struct flow_writer *writer, struct block *block)
{
    struct step *run = &block->step;
    uint8_t bytes[LONGEST];
    struct span code = {bytes, flow_read(writer, run->target, bytes, sizeof bytes)};
    size_t size = x86_instruction_size(run->set, code);
    if (!size) {
        if (!run->run_count)
            block->ending = code.size < LONGEST ? ENDS_UNREADABLE : ENDS_UNDECODABLE;
        return false;
    }
    run->run_count++;
    run->run_size += (uint8_t)size;
    run->last_size = size & 15;
    run->target += size;

    struct reader reader = reader_of((struct span){bytes, size}, false);
    struct branch_kind kind = kind_of(&reader, run->set);
    block->ending = kind.ending;
    run->flow = kind.flow;
    run->taken = kind.flow != 0;
    if (kind.flow && kind.ending <= ENDS_CONDITIONAL)
        run->target = direct_target(&reader, run->set, run->target);
    /* The call of the next instruction only fetches the program counter, and never returns. */
    if (kind.ending == ENDS_CALL && run->target == run->value + run->run_size)
        block->ending = ENDS_JUMP;
    return !kind.flow && run->run_size <= RUN_SIZE_LIMIT;
}

/* All zero for code that is there whenever the scope's identity is the same. */
static struct block_life life_at(struct flow_writer *writer, uint64_t address)
{
    const struct code_line *line = code_line_at(writer->code, &writer->scope, address);
    bool may_be_ambiguous = line->replaced_at && writer->piece->timestamps != TIMESTAMPS_DATE;
    if (may_be_ambiguous)
        return (struct block_life){0, 0, writer->scope.instant, line->moment};
    if (!line->transient)
        return (struct block_life){0};
    return (struct block_life){line->valid_from, line->valid_until, writer->scope.instant,
                               line->moment};
}

static bool is_alive(const struct block_life *life, const struct code_scope *scope)
{
    return life->instant == scope->instant ||
           (life->from <= scope->view.time && scope->view.time < life->until);
}

uint64_t block_key(const struct flow_writer *writer, enum instruction_set set)
{
    return (hash_mix(writer->scope.identity, set) | 1) & ~(uint64_t)KEY_OF_LIFE;
}

const struct block *block_find(struct block_cache *cache, struct flow_writer *writer,
                               enum instruction_set set, uint64_t address)
{
    uint64_t key = block_key(writer, set);
    size_t slot = block_slot(address, key);
    struct block *block = &cache->blocks[slot];
    struct block_life *kept = &cache->lives[slot];
    if (block->step.value != address || (block->key != key && (block->key != (key | KEY_OF_LIFE) ||
                                                               !is_alive(kept, &writer->scope)))) {
        struct block_life life = life_at(writer, address), next;
        unsigned mode = code_line_at(writer->code, &writer->scope, address)->mode;
        *block = (struct block){life.instant ? key | KEY_OF_LIFE : key,
                                {.value = address,
                                 .target = address,
                                 .kind = STEP_RUN,
                                 .set = set & 3U,
                                 .mode = mode & 7U,
                                 .target_mode = mode & 7U}};
        while (add_instruction(writer, block) &&
               (next = life_at(writer, block->step.target), !memcmp(&next, &life, sizeof life)))
            continue;
        if (life.instant)
            *kept = life;
    }
    flow_use_moment(writer, block->key == key ? 0 : kept->moment);
    return block;
}

bool block_until(struct flow_writer *writer, const struct block *block, uint64_t stop,
                 struct step *part)
{
    struct block partial = {.step = block->step};
    struct step *run = &partial.step;
    run->target = run->value;
    run->run_count = run->run_size = 0;
    while (run->value + run->run_size < stop && add_instruction(writer, &partial))
        continue;
    *part = *run;
    return run->value + run->run_size == stop;
}
