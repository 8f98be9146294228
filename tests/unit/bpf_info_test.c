#include "unit.h"

#include "base/memory.h"
#include "image/bpf_info.h"
#include "writer/fields.h"

#include <linux/bpf.h>
#include <linux/btf.h>

#define MAIN UINT64_C(0xffff800008009000)
#define CALLED UINT64_C(0xffff800008001000)

/* The layout comes from the kernel's header, not from the parser's numbers. */
#define SET(fields, start, member, value) \
    patch_number(fields, (start) + offsetof(struct bpf_prog_info, member), value, \
                 sizeof((struct bpf_prog_info){0}.member))

static const char strings[] = "\0filter.c\0return mix(x);\0x *= 40503;";
enum { FILE_AT = 1, CALL_AT = 10, PRODUCT_AT = 25, BTF_ID = 7 };

static void put_btf(struct fields *feature)
{
    put_u32(feature, 1);
    put_u32(feature, BTF_ID);
    put_u32(feature, sizeof(struct btf_header) + 4 + sizeof strings);
    put_u16(feature, BTF_MAGIC);
    put_u8(feature, BTF_VERSION);
    put_u8(feature, 0);
    const uint32_t header[] = {sizeof(struct btf_header), 0, 4, 4, sizeof strings, 0};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        put_u32(feature, header[i]);
    put_bytes(feature, strings, sizeof strings);
}

static void put_line(struct fields *feature, uint32_t text, uint32_t number)
{
    put_u32(feature, 0);
    put_u32(feature, FILE_AT);
    put_u32(feature, text);
    put_u32(feature, number << 10 | 5);
}

/* A main function of 3 bytes and, lower in memory, a subprogram of 4. Tags end in `version`. */
static void put_program(struct fields *feature, const char *code, uint8_t version)
{
    size_t sizes = feature->text.size;
    put_u32(feature, sizeof(struct bpf_prog_info));
    put_u32(feature, 0);
    put_u64(feature, 0x1d9);
    size_t info = feature->text.size;
    put_zeros(feature, sizeof(struct bpf_prog_info));
    size_t data = feature->text.size;

    memcpy(feature->text.data + info + offsetof(struct bpf_prog_info, tag),
           (uint8_t[]){0xcc, 0, 0, 0, 0, 0, 0, version}, BPF_TAG_SIZE);
    SET(feature, info, btf_id, BTF_ID);
    SET(feature, info, jited_prog_len, 7);
    put_bytes(feature, code, 7);
    SET(feature, info, nr_jited_ksyms, 2);
    SET(feature, info, jited_ksyms, feature->text.size - data);
    put_u64(feature, MAIN);
    put_u64(feature, CALLED);
    SET(feature, info, nr_jited_func_lens, 2);
    SET(feature, info, jited_func_lens, feature->text.size - data);
    put_u32(feature, 3);
    put_u32(feature, 4);
    SET(feature, info, nr_line_info, 2);
    SET(feature, info, line_info_rec_size, sizeof(struct bpf_line_info));
    SET(feature, info, line_info, feature->text.size - data);
    put_line(feature, CALL_AT, 20);
    put_line(feature, PRODUCT_AT, 12);
    SET(feature, info, nr_jited_line_info, 2);
    SET(feature, info, jited_line_info_rec_size, 8);
    SET(feature, info, jited_line_info, feature->text.size - data);
    put_u64(feature, MAIN + 1);
    put_u64(feature, CALLED);
    SET(feature, info, nr_prog_tags, 2);
    SET(feature, info, prog_tags, feature->text.size - data);
    put_bytes(feature, (uint8_t[]){0xaa, 0, 0, 0, 0, 0, 0, version}, BPF_TAG_SIZE);
    put_bytes(feature, (uint8_t[]){0xbb, 0, 0, 0, 0, 0, 0, version}, BPF_TAG_SIZE);
    patch_number(feature, sizes + 4, feature->text.size - data, 4);
}

static void put_two_programs(struct fields *feature)
{
    put_u32(feature, 2);
    put_program(feature, "onetwo!", 1);
    put_program(feature, "ONETWO?", 2);
}

static void each_function_has_its_own_code_and_lines(void **state)
{
    (void)state;
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        AUTO_FIELDS struct fields programs = {.big_endian = big_endian};
        AUTO_FIELDS struct fields btf = {.big_endian = big_endian};
        put_two_programs(&programs);
        put_btf(&btf);
        struct bpf_info info = {0};
        bpf_info_parse(&info, fields_span(&programs), fields_span(&btf), big_endian);
        assert_int_equal(info.damaged_count, 0);

        const struct bpf_function *called =
            bpf_info_function(&info, CALLED, 4, "bpf_prog_bb00000000000001_mix");
        assert_memory_equal(called->code.data, "two!", 4);
        assert_string_equal(bpf_info_line(&info, called, CALLED + 3)->text, "x *= 40503;");
        assert_string_equal(bpf_info_line(&info, called, CALLED + 3)->file, "filter.c");
        assert_null(bpf_info_line(&info, called, CALLED + 4));

        const struct bpf_function *caller =
            bpf_info_function(&info, MAIN, 3, "bpf_prog_aa00000000000002");
        assert_memory_equal(caller->code.data, "ONE", 3);
        assert_int_equal(bpf_info_line(&info, caller, MAIN + 1)->number, 20);
        assert_null(bpf_info_line(&info, caller, MAIN));

        /* The kernel names the main function by the tag of the whole program. */
        assert_memory_equal(
            bpf_info_function(&info, MAIN, 3, "bpf_prog_cc00000000000002")->code.data, "ONE", 3);

        /* A third program at the address, whose code perf missed. */
        assert_null(bpf_info_function(&info, MAIN, 3, "bpf_prog_aa00000000000003"));
        bpf_info_free(&info);
    }
}

static void a_cut_feature_keeps_its_whole_programs(void **state)
{
    (void)state;
    AUTO_FIELDS struct fields programs = {0};
    put_two_programs(&programs);
    size_t first_end = 4 + (programs.text.size - 4) / 2;
    for (size_t size = 4; size < programs.text.size; size++) {
        struct bpf_info info = {0};
        bpf_info_parse(&info, (struct span){fields_span(&programs).data, size}, (struct span){0},
                       false);
        assert_int_equal(bpf_info_function(&info, CALLED, 4, "bpf_prog_bb00000000000001") != NULL,
                         size >= first_end);
        assert_null(bpf_info_function(&info, CALLED, 4, "bpf_prog_bb00000000000002"));
        assert_int_equal(info.damaged_count, 1);
        bpf_info_free(&info);
    }
}

static void lengths_beyond_the_code_are_refused(void **state)
{
    (void)state;
    AUTO_FIELDS struct fields programs = {0};
    put_u32(&programs, 1);
    put_program(&programs, "onetwo!", 1);
    SET(&programs, 20, jited_prog_len, 6);
    struct bpf_info info = {0};
    bpf_info_parse(&info, fields_span(&programs), (struct span){0}, false);
    assert_non_null(bpf_info_function(&info, MAIN, 3, "bpf_prog_aa00000000000001"));
    assert_null(bpf_info_function(&info, CALLED, 4, "bpf_prog_bb00000000000001"));
    assert_int_equal(info.damaged_count, 1);
    bpf_info_free(&info);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_function_has_its_own_code_and_lines),
        cmocka_unit_test(a_cut_feature_keeps_its_whole_programs),
        cmocka_unit_test(lengths_beyond_the_code_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
