#include "disasm/length.h"
#include "resolve/sample_test.h"
#include "unit/unit.h"

#define BYTES(text) ((struct span){(const uint8_t *)(text), sizeof(text) - 1})

static void x86_lengths_agree_with_llvm(void **state)
{
    (void)state;
    struct error error;
    struct disassembler *llvm =
        disassembler_create(&(struct disassembler_options){.backends = "llvm"}, &error);
    static const uint8_t openers[] = {0x0f, 0x0f, 0x48, 0x62, 0xc4, 0xc5, 0x8f};
    uint64_t seed = 1;
    size_t compared = 0;
    for (size_t round = 0; round < 40000; round++) {
        uint8_t bytes[INSTRUCTION_SIZE_LIMIT];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)next_random(&seed);
        if (round % 3)
            bytes[0] = openers[next_random(&seed) % sizeof openers];
        struct code code = {arch_by_name(round % 2 ? "x86_64" : "i386"),
                            .bytes = {bytes, sizeof bytes}};
        struct instruction instruction;
        if (!disassemble(llvm, &code, &instruction, &error))
            break;
        /* LLVM takes some prefixes for instructions, and a prefix after REX for an opcode. */
        bool has_odd_prefix = (bytes[0] & 0xfc) == 0xf0 || (bytes[1] & 0xfc) == 0xf0 ||
                              (bytes[0] >> 4 == 4 && (bytes[1] & 0x87) <= 7 && round % 2) ||
                              bytes[0] == 0x66 || (bytes[0] == 0xd5 && (bytes[2] & 0xfc) == 0xf0);
        if (instruction.kind == INSTRUCTION_UNDECODED || has_odd_prefix)
            continue;
        if (instruction_length(&code) != instruction.length)
            fail_msg("%02x %02x %02x: %s", bytes[0], bytes[1], bytes[2], instruction.text);
        compared++;
    }
    disassembler_destroy(llvm);
    if (!compared)
        skip();
    assert_in_range(compared, 15000, 40000);
}

/* A function of one block, over and over: a call, and then two more instructions. */
struct block {
    const char *arch;
    bool big_endian;
    bool is_thumb;
    struct span bytes;
    size_t after_call;
    size_t inside; /* an offset within an instruction; 0 if all have one length */
};

static const struct block blocks[] = {
    {"x86_64", false, false, BYTES("\xe8\0\0\0\0\x48\x89\xe5\x90"), 5, 6},
    {"i386", false, false, BYTES("\xff\x50\x08\x89\xe5\x90\x90\x90"), 3, 4},
    {"arm64", false, false, BYTES("\x01\0\0\x94\x1f\x20\x03\xd5\x1f\x20\x03\xd5"), 4, 0},
    {"arm", false, false, BYTES("\x01\0\0\xeb\0\0\xa0\xe1\0\0\xa0\xe1"), 4, 0},
    {"arm", false, true, BYTES("\0\xf0\x01\xf8\x4f\xf0\0\0\0\xbf"), 4, 6},
    {"riscv64", false, false, BYTES("\xef\0\x80\0\x13\x05\x10\0\x01\0"), 4, 6},
    {"ppc64", true, false, BYTES("\x48\0\0\x09\x60\0\0\0\x60\0\0\0"), 4, 0},
    {"s390x", true, false, BYTES("\xc0\xe5\0\0\0\x08\xb9\x04\0\x23\x07\x07"), 6, 8},
    {"sparc64", true, false, BYTES("\x40\0\0\x02\x01\0\0\0\x01\0\0\0"), 0, 0},
};

enum { BLOCK_COUNT = 400 };

/* Adds the address at `offset` in each of `count` blocks, from block `first` on. */
static void add(struct sample_test *test, const struct block *block, size_t first, size_t count,
                size_t offset, bool is_return)
{
    uint8_t bytes[BLOCK_COUNT * 12];
    size_t size = block->bytes.size;
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        memcpy(bytes + i * size, block->bytes.data, size);
    for (size_t i = first; i < first + count; i++) {
        struct tested_code code = {arch_by_name(block->arch),
                                   block->big_endian,
                                   {bytes, BLOCK_COUNT * size},
                                   i * size + offset,
                                   true,
                                   block->is_thumb};
        sample_test_add(test, sample_test_weigh(&code, is_return),
                        &(struct sampled_address){code.offset, i, is_return});
    }
}

static void returns_follow_calls_on_every_architecture(void **state)
{
    (void)state;
    for (const struct block *block = blocks; block < blocks + COUNT_OF(blocks); block++) {
        struct sample_test right = {0};
        struct sample_test wrong = {0};
        add(&right, block, 1, 6, block->after_call, true);
        add(&wrong, block, 1, 6, block->after_call + 4, true);
        assert_int_equal(sample_test_verdict(&right), TEST_CONFIRMED);
        assert_int_equal(sample_test_verdict(&wrong), TEST_CONTRADICTED);
        assert_int_equal(wrong.misfit_count, 6);
        assert_int_equal(wrong.misfits[0].address, block->bytes.size + block->after_call + 4);
        assert_int_equal(wrong.misfits[0].kind, MISFIT_NO_CALL);
    }
}

static void samples_start_instructions_where_lengths_vary(void **state)
{
    (void)state;
    for (const struct block *block = blocks; block < blocks + COUNT_OF(blocks); block++) {
        struct sample_test right = {0};
        add(&right, block, 0, 30, block->after_call, false);
        assert_int_equal(sample_test_verdict(&right),
                         block->inside ? TEST_CONFIRMED : TEST_UNDECIDED);
        if (!block->inside)
            continue;
        struct sample_test wrong = {0};
        add(&wrong, block, 0, 1, block->inside, false);
        assert_int_equal(sample_test_verdict(&wrong), TEST_DOUBTFUL);
        add(&wrong, block, 1, 2, block->inside, false);
        assert_int_equal(sample_test_verdict(&wrong), TEST_CONTRADICTED);
    }
}

static void stray_callers_and_data_in_code_are_allowed_for(void **state)
{
    (void)state;
    struct sample_test test = {0};
    for (size_t first = 0; first < 90; first += 30) {
        add(&test, blocks, first, 1, blocks->inside, false);
        add(&test, blocks, first, 30, 0, false);
    }
    add(&test, blocks, 1, 100, blocks->inside, true);
    assert_int_equal(sample_test_verdict(&test), TEST_CONFIRMED);
}

static void other_code_shows_after_a_long_time_of_the_right_one(void **state)
{
    (void)state;
    struct sample_test test = {0};
    add(&test, blocks, 0, 300, 0, false);
    add(&test, blocks, 50, 3, blocks->inside, false);
    assert_int_equal(sample_test_verdict(&test), TEST_CONTRADICTED);
}

static void a_kernel_may_have_patched_its_calls(void **state)
{
    (void)state;
    struct tested_code code = {arch_by_name("x86_64"), .bytes = blocks->bytes, .offset = 2,
                               .is_function = true, .is_patched = true};
    struct sample_test test = {0};
    sample_test_add(&test, sample_test_weigh(&code, false), &(struct sampled_address){2});
    assert_int_equal(test.misfit_count, 0);
    code.is_patched = false;
    sample_test_add(&test, sample_test_weigh(&code, false), &(struct sampled_address){2});
    assert_int_equal(test.misfit_count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(x86_lengths_agree_with_llvm),
        cmocka_unit_test(returns_follow_calls_on_every_architecture),
        cmocka_unit_test(samples_start_instructions_where_lengths_vary),
        cmocka_unit_test(stray_callers_and_data_in_code_are_allowed_for),
        cmocka_unit_test(other_code_shows_after_a_long_time_of_the_right_one),
        cmocka_unit_test(a_kernel_may_have_patched_its_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
