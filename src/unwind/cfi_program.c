/* Runs the instructions of an entry up to an address. */
#include "unwind/cfi.h"

#include <dwarf.h>

enum { OPERAND_MASK = 0x3f, NEGATE_RA_STATE_WITH_PC = 0x2c, REMEMBERED_LIMIT = 16 };

struct program {
    const struct cfi_table *table;
    const struct cfi_common *common;
    const struct arch_unwinding *arch;
    struct reader reader;
    uint64_t location;
    struct rule_draft *row;
    struct rule_draft initial;
    struct rule_draft remembered[REMEMBERED_LIMIT];
    size_t remembered_count;
};

static uint8_t slot_in(const struct program *program, uint64_t number)
{
    uint8_t slot = slot_of(number, program->arch->return_column);
    return slot == NO_SLOT && number == program->common->return_column ? SLOT_RETURN : slot;
}

static uint8_t read_slot(struct program *program)
{
    return slot_in(program, read_uleb128(&program->reader));
}

static int32_t narrowed(struct program *program, int64_t value, int64_t factor)
{
    int32_t product;
    if (__builtin_mul_overflow(value, factor, &product))
        reader_fail(&program->reader);
    return product;
}

static int32_t read_offset(struct program *program, bool is_signed, int64_t factor)
{
    struct reader *reader = &program->reader;
    return narrowed(program, is_signed ? read_sleb128(reader) : (int64_t)read_uleb128(reader),
                    factor);
}

static struct recovery read_expression(struct program *program, uint8_t kind)
{
    struct span bytes = read_span(&program->reader, read_uleb128(&program->reader));
    return (struct recovery){kind, .amount = (int32_t)bytes.size, .expression = bytes.data};
}

static void set(struct program *program, uint8_t slot, struct recovery recovery)
{
    if (slot != NO_SLOT)
        program->row->registers[slot] = recovery;
}

static struct recovery initially(const struct program *program, uint8_t slot)
{
    return program->initial.registers[slot == NO_SLOT ? 0 : slot];
}

/* The operands that follow the register of an instruction that gives it a rule. */
static struct recovery read_recovery(struct program *program, uint8_t opcode, uint8_t slot)
{
    int64_t factor = program->common->data_alignment;
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return saved_at(read_offset(program, opcode == DW_CFA_offset_extended_sf, factor));
    case DW_CFA_GNU_negative_offset_extended:
        return saved_at(narrowed(program, read_offset(program, false, factor), -1));
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return (struct recovery){
            RECOVER_CFA, .amount = read_offset(program, opcode == DW_CFA_val_offset_sf, factor)};
    case DW_CFA_restore_extended:
        return initially(program, slot);
    case DW_CFA_undefined:
        return (struct recovery){RECOVER_NOTHING};
    case DW_CFA_register:
        return register_plus(read_slot(program), 0);
    case DW_CFA_expression:
        return read_expression(program, RECOVER_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(program, RECOVER_EXPRESSION);
    case DW_CFA_same_value:
        return (struct recovery){RECOVER_SAME};
    default:
        reader_fail(&program->reader);
        return (struct recovery){RECOVER_SAME};
    }
}

static void define_cfa(struct program *program, uint8_t opcode)
{
    struct recovery *cfa = &program->row->cfa;
    bool is_factored = opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf;
    bool has_register = opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf;
    bool has_offset = opcode != DW_CFA_def_cfa_register;
    if (cfa->kind == RECOVER_EXPRESSION && !(has_register && has_offset))
        reader_fail(&program->reader);
    *cfa = register_plus(has_register ? read_slot(program) : cfa->source, cfa->amount);
    if (has_offset)
        cfa->amount =
            read_offset(program, is_factored, is_factored ? program->common->data_alignment : 1);
}

static void advance(struct program *program, uint64_t steps)
{
    program->location += steps * program->common->code_alignment;
}

static void run_extended(struct program *program, uint8_t opcode)
{
    struct reader *reader = &program->reader;
    uint8_t slot;
    switch (opcode) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* every return address is stripped, signed or not */
    case NEGATE_RA_STATE_WITH_PC:
        break;
    case DW_CFA_GNU_args_size:
        read_uleb128(reader);
        break;
    case DW_CFA_set_loc:
        program->location = cfi_read_address(program->table, program->common, reader);
        break;
    case DW_CFA_advance_loc1:
        advance(program, read_u8(reader));
        break;
    case DW_CFA_advance_loc2:
        advance(program, read_u16(reader));
        break;
    case DW_CFA_advance_loc4:
        advance(program, read_u32(reader));
        break;
    case DW_CFA_remember_state:
        if (program->remembered_count < REMEMBERED_LIMIT)
            program->remembered[program->remembered_count++] = *program->row;
        else
            reader_fail(reader);
        break;
    case DW_CFA_restore_state:
        if (program->remembered_count)
            *program->row = program->remembered[--program->remembered_count];
        else
            reader_fail(reader);
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(program, opcode);
        break;
    case DW_CFA_def_cfa_expression:
        program->row->cfa = read_expression(program, RECOVER_EXPRESSION);
        break;
    default:
        slot = read_slot(program);
        set(program, slot, read_recovery(program, opcode, slot));
    }
}

static bool run(struct program *program, struct reader instructions, uint64_t address)
{
    program->reader = instructions;
    while (program->reader.left && program->location <= address) {
        uint8_t opcode = read_u8(&program->reader);
        uint8_t operand = opcode & OPERAND_MASK;
        uint8_t slot = slot_in(program, operand);
        switch (opcode & ~OPERAND_MASK) {
        case DW_CFA_advance_loc:
            advance(program, operand);
            break;
        case DW_CFA_offset:
            set(program, slot, read_recovery(program, DW_CFA_offset_extended, slot));
            break;
        case DW_CFA_restore:
            set(program, slot, initially(program, slot));
            break;
        default:
            run_extended(program, opcode);
        }
    }
    return !program->reader.failed;
}

bool cfi_rule(const struct cfi_table *table, const struct arch_unwinding *arch, uint64_t address,
              struct rule_draft *draft)
{
    struct cfi_entry entry;
    if (!cfi_find(table, address, &entry))
        return false;
    struct program program; /* not cleared: most of it is room for remembered rows */
    program.table = table;
    program.common = &entry.common;
    program.arch = arch;
    program.location = entry.start;
    program.row = draft;
    program.remembered_count = 0;
    program.initial = *draft = (struct rule_draft){
        .return_slot = slot_in(&program, entry.common.return_column),
        .is_signal_frame = entry.common.is_signal_frame,
    };
    if (!run(&program, entry.common.instructions, address))
        return false;
    program.initial = *draft;
    return run(&program, entry.instructions, address) && draft->cfa.kind != RECOVER_SAME;
}
