#include "unit.h"

#include "base/lines.h"
#include "image/kallsyms.h"
#include "image/kcore.h"
#include "image/module_list.h"
#include "writer/fields.h"

#include <elf.h>

static struct kallsyms *parsed(const char *text, struct notes *notes)
{
    struct kallsyms *kallsyms = kallsyms_parse(span_of_string(text), "copy", false, notes, NULL);
    assert_non_null(kallsyms);
    return kallsyms;
}

static const char *name_at(struct kallsyms *kallsyms, const char *owner, uint64_t address)
{
    const struct kallsyms_group *group =
        owner ? kallsyms_owned_by(kallsyms, owner) : kallsyms_image(kallsyms);
    struct symbol symbol;
    return kallsyms_find(kallsyms, group, address, &symbol) ? symbol.name : "none";
}

static void names_end_at_the_next_symbol_or_mark(void **state)
{
    (void)state;
    struct kallsyms *kallsyms = parsed("0000000000001000 A per_cpu_offset\n"
                                       "ffffffff81000000 T _stext\n"
                                       "ffffffff81000000 t first\n"
                                       "ffffffff81000040 T __memset\n"
                                       "ffffffff81000040 W memset\n"
                                       "ffffffff81000100 T _etext\n"
                                       "ffffffff81000100 T __thunks_end\n"
                                       "ffffffff81200000 d counter\n"
                                       "ffffffff81200008 r table\n"
                                       "ffffffff81300000 t early_setup\n"
                                       "ffffffff81300000 T _edata\n"
                                       "ffffffff81300080 T _einittext\n",
                                       NULL);
    assert_string_equal(name_at(kallsyms, NULL, 0x1000), "none");
    assert_string_equal(name_at(kallsyms, NULL, 0xffffffff8100003f), "first");
    assert_string_equal(name_at(kallsyms, NULL, 0xffffffff810000ff), "memset");
    assert_string_equal(name_at(kallsyms, NULL, 0xffffffff81000100), "none");
    assert_string_equal(name_at(kallsyms, NULL, 0xffffffff81200007), "counter");
    assert_string_equal(name_at(kallsyms, NULL, 0xffffffff81200008), "table");
    assert_string_equal(name_at(kallsyms, NULL, 0xffffffff81300000), "early_setup");
    assert_string_equal(name_at(kallsyms, NULL, 0xffffffff81300080), "none");
    assert_int_equal(kallsyms_image(kallsyms)->end, 0xffffffff81300080);
    kallsyms_free(kallsyms);
}

static void labels_neither_name_nor_end_a_function(void **state)
{
    (void)state;
    struct kallsyms *kallsyms = parsed("bf000010 t poll\t[nic]\n"
                                       "bf000000 t $a\t[nic]\n"
                                       "bf000010 t $xrv64i2p1\t[nic]\n"
                                       "bf000020 t .L0 \t[nic]\n"
                                       "bf000030 t L0\001\t[nic]\n"
                                       "bf000040 t $d.1\t[nic]\n",
                                       NULL);
    assert_string_equal(name_at(kallsyms, "nic", 0xbf000000), "none");
    for (uint64_t address = 0xbf000010; address <= 0xbf000040; address += 0x10)
        assert_string_equal(name_at(kallsyms, "nic", address), "poll");
    assert_int_equal(kallsyms_owned_by(kallsyms, "nic")->first_code, 0xbf000000);
    assert_string_equal(name_at(kallsyms, "nic", 0xbf001fff), "poll");
    assert_string_equal(name_at(kallsyms, "nic", 0xbf002000), "none");
    kallsyms_free(kallsyms);
}

static void far_symbols_are_not_part_of_the_image(void **state)
{
    (void)state;
    struct kallsyms *kallsyms = parsed("00001004 t vector_rst\n"
                                       "00001020 t vector_irq\n"
                                       "000010a0 t vector_dabt\n"
                                       "c0008000 T _text\n"
                                       "c0008100 T last\n",
                                       NULL);
    assert_string_equal(name_at(kallsyms, NULL, 0xbf000000), "none");
    assert_int_equal(kallsyms_image(kallsyms)->start, 0xc0008000);
    assert_int_equal(kallsyms_group_at(kallsyms, 0)->lines.count, 3);
    kallsyms_free(kallsyms);
}

static void odd_arm_addresses_are_thumb(void **state)
{
    (void)state;
    struct kallsyms *kallsyms =
        kallsyms_parse(span_of_string("c0008101 T thumb\nc0008201 D flag\n"), "", true, NULL, NULL);
    struct symbol symbol;
    assert_true(kallsyms_find(kallsyms, kallsyms_image(kallsyms), 0xc0008100, &symbol));
    assert_true(symbol.is_thumb);
    assert_int_equal(symbol.size, 0x101);
    kallsyms_free(kallsyms);
}

/* The quick reading of addresses must take what the general one takes, and nothing else. */
static void every_byte_of_an_address_is_checked(void **state)
{
    (void)state;
    for (int place = 0; place < 16; place++) {
        for (int byte = '!'; byte < 256; byte++) {
            char line[] = "123456789abcdef1 T _text";
            line[place] = (char)byte;
            uint64_t expected;
            uint64_t address;
            bool is_valid = parse_hex((struct span){(const uint8_t *)line, 16}, &expected);
            struct kallsyms *kallsyms = kallsyms_parse(span_of_string(line), "", false, NULL, NULL);
            assert_int_equal(kallsyms != NULL, is_valid);
            if (kallsyms) {
                assert_true(kallsyms_address_of(kallsyms, "_text", &address));
                assert_int_equal(address, expected);
            }
            kallsyms_free(kallsyms);
        }
    }
}

static void untidy_lines_are_read_and_bad_ones_reported(void **state)
{
    (void)state;
    struct notes notes = {0};
    struct kallsyms *kallsyms = parsed("\xef\xbb\xbf"
                                       "0xFFFFFFFF81000040  t   second  \r\n\r\n"
                                       "ffffffff81000020 between\r\n"
                                       "ffffffffc0000000 t poll [nic] \r\n"
                                       "FFFFFFFF81000000 T first",
                                       &notes);
    assert_string_equal(name_at(kallsyms, NULL, 0xffffffff81000000), "first");
    assert_string_equal(name_at(kallsyms, NULL, 0xffffffff81000040), "second");
    assert_string_equal(name_at(kallsyms, "nic", 0xffffffffc0000000), "poll");
    assert_int_equal(notes.lines.count, 1);
    assert_non_null(strstr(notes.lines.items[0], "copy: line 3 "));
    kallsyms_free(kallsyms);
    notes_free(&notes);
}

static void module_lists_give_addresses(void **state)
{
    (void)state;
    struct notes notes = {0};
    struct module_list list = {0};
    module_list_parse(&list,
                      span_of_string("nic 8192 1 bridge, Live 0xBF004000 (OE) \r\n\r\n"
                                     "broken\r\n"
                                     "bridge 4096 0 - Live bf000000"),
                      "modules", &notes);
    assert_int_equal(module_list_find(&list, "nic")->start, 0xbf004000);
    assert_int_equal(module_list_find(&list, "nic")->size, 8192);
    assert_int_equal(module_list_find(&list, "bridge")->start, 0xbf000000);
    assert_null(module_list_find(&list, "broken"));
    assert_non_null(strstr(notes.lines.items[0], "modules: line 3 "));
    module_list_free(&list);
    notes_free(&notes);
}

static void put_core(struct fields *file, unsigned word, const struct kcore_range *segments,
                     size_t count)
{
    put_bytes(file, ELFMAG, SELFMAG);
    put_u8(file, word == 4 ? ELFCLASS32 : ELFCLASS64);
    put_u8(file, file->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
    put_zeros(file, 10 + 8 + word);
    put_number(file, 64, word);
    put_zeros(file, word + 6);
    put_u16(file, word == 4 ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr));
    put_u16(file, count);
    put_alignment(file, 64);
    for (size_t i = 0; i < count; i++) {
        put_u32(file, PT_LOAD);
        put_zeros(file, word - 4);
        put_number(file, segments[i].offset, word);
        put_number(file, segments[i].start, word);
        put_zeros(file, word);
        put_number(file, segments[i].end - segments[i].start, word);
        put_zeros(file, word == 4 ? 12 : 16);
    }
}

static uint64_t offset_of(const kcore_ranges *ranges, uint64_t address)
{
    const struct kcore_range *range = kcore_find(ranges, address);
    return range ? range->offset + address - range->start : 0;
}

static void the_inner_segment_of_kcore_wins(void **state)
{
    (void)state;
    static const struct kcore_range segments[] = {
        {0x5000, 0x6000, 0x20000}, {0x1000, 0x9000, 0x10000}, {0xa000, 0xf000, 0x30000}};
    for (unsigned form = 0; form < 4; form++) {
        AUTO_FIELDS struct fields file = {.big_endian = form & 1};
        put_core(&file, form & 2 ? 4 : 8, segments, COUNT_OF(segments));
        kcore_ranges ranges = {0};
        assert_true(kcore_parse(fields_span(&file), 0x31000, &ranges, NULL));
        assert_int_equal(offset_of(&ranges, 0x4fff), 0x13fff);
        assert_int_equal(offset_of(&ranges, 0x5000), 0x20000);
        assert_int_equal(offset_of(&ranges, 0x6000), 0x15000);
        assert_int_equal(offset_of(&ranges, 0x9000), 0);
        assert_int_equal(offset_of(&ranges, 0xafff), 0x30fff);
        assert_int_equal(offset_of(&ranges, 0xb000), 0); /* the file is cut there */
        array_free(&ranges);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_end_at_the_next_symbol_or_mark),
        cmocka_unit_test(labels_neither_name_nor_end_a_function),
        cmocka_unit_test(far_symbols_are_not_part_of_the_image),
        cmocka_unit_test(odd_arm_addresses_are_thumb),
        cmocka_unit_test(every_byte_of_an_address_is_checked),
        cmocka_unit_test(untidy_lines_are_read_and_bad_ones_reported),
        cmocka_unit_test(module_lists_give_addresses),
        cmocka_unit_test(the_inner_segment_of_kcore_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
