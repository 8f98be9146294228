#include "arch/x86_code.h"

enum {
    REX_W = 0x48,
    PUSH_BP = 0x55,
    RETURN = 0xc3,
    CALL = 0xe8,
    JUMP = 0xe9,
    BOUND_PREFIX = 0xf2,
    INDIRECT_GROUP = 0xff,
};
enum { INDIRECT_CALL = 2, INDIRECT_PUSH = 6 };
enum { PLT_HEADER_SIZE = 16, END_BRANCH_SIZE = 4, PROLOGUE_REACH = 256, LEAF_SIZE_LIMIT = 4096 };

static uint8_t byte_at(struct code_point code, int distance)
{
    struct reader reader = code_reader(code, distance, false);
    return read_u8(&reader);
}

static bool is_indirect(struct code_point code, int distance, unsigned operation)
{
    return byte_at(code, distance) == INDIRECT_GROUP &&
           bits_of(byte_at(code, distance + 1), 3, 3) == operation;
}

/* Of an opcode with this ModRM byte, and the SIB byte that may follow. */
static int indirect_size(uint8_t modrm, uint8_t sib)
{
    static const int displacements[] = {0, 1, 4, 0};
    unsigned mode = modrm >> 6;
    bool has_sib = mode != 3 && (modrm & 7) == 4;
    bool is_absolute = mode == 0 && ((has_sib ? sib : modrm) & 7) == 5;
    return 2 + has_sib + (is_absolute ? 4 : displacements[mode]);
}

bool x86_follows_call(struct code_point code)
{
    for (int size = 2; size <= 7; size++)
        if (is_indirect(code, -size, INDIRECT_CALL) &&
            indirect_size(byte_at(code, 1 - size), byte_at(code, 2 - size)) == size)
            return true;
    return byte_at(code, -5) == CALL;
}

/* mov %sp,%bp in either encoding and width. */
static bool copies_stack_pointer(struct code_point code)
{
    struct reader reader = code_reader(code, byte_at(code, 0) == REX_W, true);
    uint16_t bytes = read_u16(&reader);
    return bytes == 0x89e5 || bytes == 0x8bec;
}

bool x86_sets_frame_pointer(struct code_point function)
{
    size_t reach = function.bytes.size < PROLOGUE_REACH ? function.bytes.size : PROLOGUE_REACH;
    for (function.offset = 0; function.offset < reach; function.offset++)
        if (copies_stack_pointer(function))
            return true;
    return false;
}

/* A lazy entry pushes an index and jumps to the header, which pushes one more word. */
int x86_pushed_in_plt(struct code_point plt)
{
    if (plt.offset < PLT_HEADER_SIZE && is_indirect(plt, -(int)plt.offset, INDIRECT_PUSH))
        return plt.offset ? 2 : 1;
    return byte_at(plt, byte_at(plt, 0) == BOUND_PREFIX) == JUMP;
}

/* sub $N,%sp or add $N,%sp, anywhere in a function that is small enough to be a leaf. */
static bool may_allocate(struct code_point function)
{
    if (function.bytes.size > LEAF_SIZE_LIMIT)
        return true;
    for (function.offset = 0; function.offset < function.bytes.size; function.offset++)
        if ((byte_at(function, 0) | 2) == 0x83 &&
            (byte_at(function, 1) == 0xec || byte_at(function, 1) == 0xc4))
            return true;
    return false;
}

int x86_pushed_outside_frame(struct code_point function)
{
    /* If such a leaf has pushed a register after all, that will not pass for a return address. */
    if (function.bytes.size && !x86_sets_frame_pointer(function) && !may_allocate(function))
        return 0;
    uint8_t next = byte_at(function, 0);
    if (next == RETURN || (next == PUSH_BP && function.offset <= END_BRANCH_SIZE))
        return 0;
    return byte_at(function, -1) == PUSH_BP && copies_stack_pointer(function) ? 1 : PUSHED_UNKNOWN;
}
