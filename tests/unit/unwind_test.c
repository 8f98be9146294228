/* Expected values are worked out from the DWARF standard and Arm's exception handling ABI. */
#include "unit.h"

#include "arch/arch.h"
#include "arch/arm_code.h"
#include "unwind/cfi.h"
#include "unwind/exidx.h"
#include "unwind/expression.h"
#include "writer/fields.h"

#include <dwarf.h>

#define BYTES(...) ((struct span){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

enum { STACK = 0x1000, X86_BP = 6, X86_SP = 7, X86_PC = 16 };

static struct machine small_machine(uint8_t word_size, bool big_endian)
{
    static const uint8_t stack[] = {1, 2, 3, 4, 5, 6, 7, 8};
    struct machine machine = {.stack = {stack, sizeof stack},
                              .stack_address = STACK,
                              .word_mask = word_size == 4 ? UINT32_MAX : UINT64_MAX,
                              .word_size = word_size,
                              .big_endian = big_endian};
    machine_set(&machine, X86_SP, STACK);
    return machine;
}

static uint64_t value_on(struct machine machine, struct span expression)
{
    uint64_t value;
    assert_int_equal(expression_evaluate(expression, &machine, NULL, &value), REASON_NONE);
    return value;
}

static uint64_t value_of(struct span expression)
{
    return value_on(small_machine(8, false), expression);
}

static enum reason failure_of(struct span expression)
{
    struct machine machine = small_machine(8, false);
    uint64_t value;
    return expression_evaluate(expression, &machine, NULL, &value);
}

static void expressions_compute(void **state)
{
    (void)state;
    assert_int_equal(value_of(BYTES(DW_OP_lit7, DW_OP_lit2, DW_OP_minus)), 5);
    assert_int_equal(value_of(BYTES(DW_OP_const1s, 0xf8, DW_OP_lit2, DW_OP_div, DW_OP_abs)), 4);
    assert_int_equal(value_of(BYTES(DW_OP_lit7, DW_OP_lit4, DW_OP_mod, DW_OP_lit2, DW_OP_shl)), 12);
    assert_int_equal(value_of(BYTES(DW_OP_lit8, DW_OP_neg, DW_OP_lit1, DW_OP_shra, DW_OP_not)), 3);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_lit3, DW_OP_swap, DW_OP_minus)), 2);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot)), 2);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2)),
                     3);
    assert_int_equal(value_of(BYTES(DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit9)), 5);
    assert_int_equal(value_of(BYTES(DW_OP_lit5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit9)), 9);
    assert_int_equal(value_of(BYTES(DW_OP_bregx, X86_SP, 0x7f, DW_OP_plus_uconst, 3)), STACK + 2);
}

static void expressions_use_the_word_of_the_task(void **state)
{
    (void)state;
    struct span load = BYTES(DW_OP_breg7, 0, DW_OP_deref);
    assert_int_equal(value_of(load), 0x0807060504030201);
    assert_int_equal(value_on(small_machine(4, true), load), 0x01020304);
    assert_int_equal(value_on(small_machine(8, true), BYTES(DW_OP_breg7, 0, DW_OP_deref_size, 2)),
                     0x0102);
    struct span negative = BYTES(DW_OP_const4u, 0, 0, 0, 0x80, DW_OP_lit0, DW_OP_lt);
    assert_int_equal(value_of(negative), 0);
    assert_int_equal(value_on(small_machine(4, false), negative), 1);
}

static void expressions_fail_with_a_reason(void **state)
{
    (void)state;
    assert_int_equal(failure_of(BYTES(DW_OP_breg7, 8, DW_OP_deref)), REASON_STACK_COPY_SHORT);
    assert_int_equal(failure_of(BYTES(DW_OP_breg3, 0)), REASON_NO_REGISTERS);
    assert_int_equal(failure_of(BYTES(DW_OP_skip, 0xfd, 0xff)), REASON_BAD_FRAME);
    assert_int_equal(failure_of(BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div)), REASON_BAD_FRAME);
    assert_int_equal(failure_of(BYTES(DW_OP_lit1, DW_OP_plus)), REASON_BAD_FRAME);
    assert_int_equal(failure_of(BYTES(DW_OP_const4u, 1)), REASON_BAD_FRAME);
}

static void assert_cfa(const struct rule_draft *draft, unsigned source, int amount)
{
    assert_int_equal(draft->cfa.kind, RECOVER_REGISTER);
    assert_int_equal(draft->cfa.source, source);
    assert_int_equal(draft->cfa.amount, amount);
}

static void assert_saved(const struct rule_draft *draft, unsigned slot, int offset)
{
    assert_int_equal(draft->registers[slot].kind, RECOVER_AT_CFA);
    assert_int_equal(draft->registers[slot].amount, offset);
}

/* One function at 0x100. Its index word is `word`, or with 0 refers to `entry`. */
static bool exidx_of(uint32_t word, const uint32_t entry[3], struct rule_draft *draft)
{
    AUTO_FIELDS struct fields index = {.big_endian = true};
    AUTO_FIELDS struct fields entries = {.big_endian = true};
    put_u32(&index, (0x100U - 0x1000) & 0x7fffffff);
    put_u32(&index, word ? word : 0x2000 - 0x1004);
    for (size_t i = 0; entry && i < 3; i++)
        put_u32(&entries, entry[i]);
    struct exidx_table table = {
        {0x1000, fields_span(&index)}, {0x2000, fields_span(&entries)}, true};
    assert_false(exidx_rule(&table, 0xff, draft));
    return exidx_rule(&table, 0x100, draft);
}

static void exidx_is_translated(void **state)
{
    (void)state;
    struct rule_draft draft;
    /* vsp += 20; pop {r4, r5, lr} */
    assert_true(exidx_of(0x8004a9b0, NULL, &draft));
    assert_cfa(&draft, ARM_SP, 32);
    assert_saved(&draft, 4, -12);
    assert_saved(&draft, ARM_LR, -4);
    assert_int_equal(draft.return_slot, ARM_LR);

    /* vsp = r7; vsp -= 24; pop {d8, d9}; pop {r3}; pop {r7, lr} */
    assert_true(exidx_of(0, (uint32_t[]){0x81029745, 0xc981b108, 0x8408b0b0}, &draft));
    assert_cfa(&draft, 7, 4);
    assert_saved(&draft, 3, -12);
    assert_saved(&draft, 7, -8);

    /* After a personality routine: vsp += 0x204 + 4 * 0x80; pop {r4, pc} */
    assert_true(exidx_of(0, (uint32_t[]){0x500, 0x01b28001, 0x8801b0b0}, &draft));
    assert_cfa(&draft, ARM_SP, 0x404 + 8);
    assert_int_equal(draft.return_slot, ARM_PC);
    assert_false(draft.is_signal_frame);
}

static void exidx_entries_end_where_the_next_begins(void **state)
{
    (void)state;
    AUTO_FIELDS struct fields index = {0};
    static const uint32_t entries[][2] = {{0x101, 0x80b0b0b0}, {0x140, 1}, {0x180, 0x80b0b0b0}};
    for (uint32_t i = 0; i < COUNT_OF(entries); i++) {
        put_u32(&index, (entries[i][0] - 0x1000 - 8 * i) & 0x7fffffff);
        put_u32(&index, entries[i][1]);
    }
    struct exidx_table table = {{0x1000, fields_span(&index)}};
    struct code_bounds bounds;
    assert_false(exidx_bounds(&table, 0xff, &bounds));
    assert_true(exidx_bounds(&table, 0x13f, &bounds));
    assert_int_equal(bounds.start, 0x100);
    assert_int_equal(bounds.end, 0x140);
    assert_false(exidx_bounds(&table, 0x140, &bounds));
    assert_true(exidx_bounds(&table, 0x180, &bounds));
    assert_int_equal(bounds.end, UINT64_MAX);
}

static void exidx_refusals_give_no_rule(void **state)
{
    (void)state;
    struct rule_draft draft;
    assert_false(exidx_of(1, NULL, &draft));
    assert_false(exidx_of(0x808000b0, NULL, &draft));
    assert_false(exidx_of(0x80ffb0b0, NULL, &draft));
    assert_false(exidx_of(0, (uint32_t[]){0x8105b0b0, 0xb0b0b0b0, 0xb0b0b0b0}, &draft));
}

/* In the 64-bit format, which no compiler in the other tests emits. */
static void put_unit(struct fields *section, uint64_t id, struct span head, struct span body)
{
    put_u32(section, UINT32_MAX);
    put_u64(section, 8 + head.size + body.size);
    put_u64(section, id);
    put_span(section, head);
    put_span(section, body);
}

/* A function at 0x100, which a discarded one at 0 overlaps. */
static bool cfi_of(struct span instructions, uint64_t address, struct rule_draft *draft)
{
    AUTO_FIELDS struct fields section = {0};
    put_unit(&section, UINT64_MAX, BYTES(4, 0, 4, 0, 1, 0x78, X86_PC),
             BYTES(DW_CFA_def_cfa, X86_SP, 8, DW_CFA_offset | X86_PC, 1));
    put_unit(&section, 0, BYTES(0, 1, 0, 0, 0x20, 0, 0, 0), instructions);
    put_unit(&section, 0, BYTES(0, 0, 0, 0, 0, 0x10, 0, 0), BYTES(DW_CFA_nop));
    struct cfi_table table = {{0, fields_span(&section)}, true, false, 8};
    cfi_build_index(&table);
    bool found = cfi_rule(&table, arch_by_name("x86_64")->unwinding, address, draft);
    cfi_free(&table);
    return found;
}

static void cfi_rows_follow_the_address(void **state)
{
    (void)state;
    struct span program =
        BYTES(DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset_sf, 0x7e, DW_CFA_offset_extended_sf,
              X86_BP, 2, DW_CFA_advance_loc1, 3, DW_CFA_remember_state, DW_CFA_def_cfa_register,
              X86_BP, DW_CFA_restore | X86_BP, DW_CFA_advance_loc2, 4, 0, DW_CFA_restore_state,
              DW_CFA_undefined, X86_PC);
    struct rule_draft draft;
    assert_false(cfi_of(program, 0xff, &draft));
    assert_true(cfi_of(program, 0x100, &draft));
    assert_cfa(&draft, X86_SP, 8);
    assert_saved(&draft, X86_PC, -8);
    assert_true(cfi_of(program, 0x103, &draft));
    assert_cfa(&draft, X86_SP, 16);
    assert_saved(&draft, X86_BP, -16);
    assert_true(cfi_of(program, 0x104, &draft));
    assert_cfa(&draft, X86_BP, 16);
    assert_int_equal(draft.registers[X86_BP].kind, RECOVER_SAME);
    assert_true(cfi_of(program, 0x11f, &draft));
    assert_cfa(&draft, X86_SP, 16);
    assert_int_equal(draft.registers[X86_PC].kind, RECOVER_NOTHING);
    assert_false(cfi_of(program, 0x120, &draft));
}

static void damaged_cfi_gives_no_rule(void **state)
{
    (void)state;
    struct rule_draft draft;
    assert_false(cfi_of(BYTES(DW_CFA_restore_state), 0x100, &draft));
    assert_false(cfi_of(BYTES(DW_CFA_def_cfa_expression, 9, 0), 0x100, &draft));
    assert_false(cfi_of(BYTES(DW_CFA_high_user, 0), 0x100, &draft));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_compute),
        cmocka_unit_test(expressions_use_the_word_of_the_task),
        cmocka_unit_test(expressions_fail_with_a_reason),
        cmocka_unit_test(exidx_is_translated),
        cmocka_unit_test(exidx_entries_end_where_the_next_begins),
        cmocka_unit_test(exidx_refusals_give_no_rule),
        cmocka_unit_test(cfi_rows_follow_the_address),
        cmocka_unit_test(damaged_cfi_gives_no_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
