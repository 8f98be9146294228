#include "unit.h"

#include "base/memory.h"
#include "disasm/computed_branch.h"

static const char *const backends[] = {"llvm", "capstone", "objdump"};

static struct disassembler *create(const char *backend)
{
    return disassembler_create(&(struct disassembler_options){.backends = backend}, NULL);
}

/* Calls as the kernel's BPF compilers emit them. */
static void computed_branches(void **state)
{
    (void)state;
    static const struct {
        const char *arch;
        uint32_t words[8];
        uint64_t target; /* 0: not known */
    } cases[] = {
        /* mov x10, #-0xa4d8; movk 0x80c << 16; movk 0x8000 << 32; blr x10 */
        {"aarch64", {0x92949aea, 0xf2a1018a, 0xf2d0000a, 0xd63f0140}, 0xffff8000080c5b28},
        /* The same, with ldr x10, [x0] before the call. */
        {"aarch64", {0x92949aea, 0xf940000a, 0xd63f0140}, 0},
        /* movk alone leaves the other bits unknown. */
        {"aarch64", {0xf2a1018a, 0xd63f0140}, 0},
        /* movw r6, #0x5568; movt r6, #0xc04d; blx r6 */
        {"armv7l", {0xe3056568, 0xe34c604d, 0xe12fff36}, 0xc04d5568},
        /* auipc t1, 0x81b7; jalr -602(t1) */
        {"riscv64", {0x081b7317, 0xda6300e7}, 0x1000 + 0x81b7000 - 602},
        /* lis r12, -16376; sldi 32; oris 120; ori 49560; nop; mtctr r12; bctrl */
        {"ppc64le",
         {0x3d80c008, 0x798c07c6, 0x658c0078, 0x618cc198, 0x60000000, 0x7d8903a6, 0x4e800421},
         0xc00800000078c198},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct known_registers registers = {0};
        uint64_t found = 0;
        for (size_t at = 0; cases[i].words[at]; at++) {
            uint32_t word = htole32(cases[i].words[at]);
            struct code code = {arch_by_name(cases[i].arch), .address = 0x1000 + 4 * at,
                                .bytes = {(const uint8_t *)&word, sizeof word}};
            uint64_t target;
            found = follow_computed_branch(&registers, &code, &target) ? target : 0;
        }
        assert_int_equal(found, cases[i].target);
    }
}

static void an_it_block_reaches_only_what_follows_it(void **state)
{
    (void)state;
    static const uint8_t it_eq_and_mov[] = {0x08, 0xbf, 0x08, 0x46};
    struct code first = {arch_by_name("armv7l"), .is_thumb = true, .bytes = {it_eq_and_mov, 4}};
    struct code second = {first.arch, .is_thumb = true, .address = 2,
                          .bytes = {it_eq_and_mov + 2, 2}};
    for (size_t i = 0; i < 2 * COUNT_OF(backends); i++) {
        struct disassembler *disassembler = create(backends[i / 2]);
        struct instruction instruction;
        second.continues = i % 2;
        assert_true(disassemble(disassembler, &first, &instruction, NULL));
        assert_true(disassemble(disassembler, &second, &instruction, NULL));
        assert_string_equal(instruction.text, second.continues ? "moveq r0, r1" : "mov r0, r1");
        disassembler_destroy(disassembler);
    }
}

static void other_bytes_at_one_address_are_decoded_again(void **state)
{
    (void)state;
    struct disassembler *disassembler = create("objdump");
    static const struct {
        struct span bytes;
        const char *text;
    } cases[] = {
        {{(const uint8_t *)"\x90", 1}, "nop"},
        {{(const uint8_t *)"\xeb", 1}, ".byte 0xeb"},
        {{(const uint8_t *)"\xeb\x10", 2}, "jmp 0x412"},
        {{(const uint8_t *)"\x48", 1}, "rex.W"},
        {{(const uint8_t *)"\x48\x98", 2}, "cltq"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct code code = {arch_by_name("x86_64"), .address = 0x400, .bytes = cases[i].bytes};
        struct instruction instruction;
        assert_true(disassemble(disassembler, &code, &instruction, NULL));
        assert_string_equal(instruction.text, cases[i].text);
    }
    disassembler_destroy(disassembler);
}

static void walk_random_bytes(struct disassembler *disassembler, struct code code, uint64_t *seed)
{
    enum { SIZE = 4096 };
    AUTO_FREE uint8_t *bytes = memory_new(SIZE, 1);
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (uint8_t)next_random(seed);
    for (code.bytes = (struct span){bytes, SIZE}; code.bytes.size; code.continues = true) {
        struct instruction instruction;
        assert_true(disassemble(disassembler, &code, &instruction, NULL));
        assert_in_range(instruction.length, 1, MIN(code.bytes.size, 16U));
        assert_true(instruction.text[0] > ' ');
        for (const char *next = instruction.text; *next; next++)
            assert_in_range(*next, ' ', '~');
        code.address += instruction.length;
        code.bytes.data += instruction.length;
        code.bytes.size -= instruction.length;
    }
}

static void any_bytes_become_printable_lines(void **state)
{
    (void)state;
    struct disassembler *disassembler = create(NULL);
    uint64_t seed = 1;
    const struct arch *arch;
    for (size_t i = 0; (arch = arch_at(i)); i++) {
        walk_random_bytes(disassembler, (struct code){arch, .address = 0x10000}, &seed);
        if (arch->mode_in_low_bit)
            walk_random_bytes(disassembler, (struct code){arch, .is_thumb = true}, &seed);
    }
    disassembler_destroy(disassembler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(computed_branches),
        cmocka_unit_test(an_it_block_reaches_only_what_follows_it),
        cmocka_unit_test(other_bytes_at_one_address_are_decoded_again),
        cmocka_unit_test(any_bytes_become_printable_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
