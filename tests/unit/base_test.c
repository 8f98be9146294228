#include "base/array.h"
#include "base/lines.h"
#include "base/lock.h"
#include "base/sort.h"
#include "base/table.h"
#include "base/text.h"
#include "output/script/address.h"
#include "unit/unit.h"

#include <inttypes.h>
#include <stdio.h>

static void reader_fails_for_good_past_the_end(void **state)
{
    (void)state;
    static const uint8_t bytes[] = {1, 2, 3, 4, 5, 6};
    struct reader big = reader_of((struct span){bytes, sizeof bytes}, true);
    struct reader little = reader_of((struct span){bytes, sizeof bytes}, false);
    assert_int_equal(read_u32(&big), 0x01020304);
    assert_int_equal(read_u32(&little), 0x04030201);
    assert_false(big.failed);
    assert_int_equal(read_u32(&big), 0);
    assert_true(big.failed);
    assert_int_equal(read_u8(&big), 0);
    /* The product wraps to 2, which is what is left. */
    assert_int_equal(read_items(&little, (UINT64_C(1) << 63) + 1, 2).size, 0);
    assert_true(little.failed);
}

static void leb128_gives_the_dwarf_standards_examples(void **state)
{
    (void)state;
    static const uint8_t bytes[] = {0xb9, 0x64, 0x80, 0x7f, 0xff, 0x00, 0x80};
    struct reader reader = reader_of((struct span){bytes, sizeof bytes}, false);
    assert_int_equal(read_uleb128(&reader), 12857);
    assert_int_equal(read_sleb128(&reader), -128);
    assert_int_equal(read_sleb128(&reader), 127);
    read_uleb128(&reader);
    assert_true(reader.failed);
}

static void table_agrees_with_an_array(void **state)
{
    (void)state;
    enum { KEYS = 300 };
    static char values[KEYS];
    void *model[KEYS] = {0};
    struct table table = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 20000; step++) {
        size_t key = next_random(&seed) % KEYS;
        model[key] = next_random(&seed) % 2 ? &values[next_random(&seed) % KEYS] : NULL;
        if (model[key])
            table_put(&table, key, model[key]);
        else
            table_remove(&table, key);
        key = next_random(&seed) % KEYS;
        assert_ptr_equal(table_get(&table, key), model[key]);
    }
    table_free(&table);
}

static void numbers_print_as_printf_prints_them(void **state)
{
    (void)state;
    uint64_t seed = 2;
    AUTO_TEXT struct text text = {0};
    for (int i = 0; i < 2000; i++) {
        uint64_t value = i ? hash_mix(0, next_random(&seed)) >> i % 64 : 0;
        int width = i % 25 - 12;
        char expected[128];
        snprintf(expected, sizeof expected,
                 "%16" PRIx64 "%*" PRIx64 "%*" PRIu64 "%*" PRId64 "%09" PRIu64, value, width, value,
                 width, value, width, (int64_t)value, value);
        text.size = 0;
        add_address(&text, value);
        text_add_hex(&text, value, width);
        text_add_unsigned(&text, value, width);
        text_add_signed(&text, (int64_t)value, width);
        text_add_zero_padded(&text, value, 9);
        assert_string_equal(text_string(&text), expected);
    }
}

static void control_characters_and_bad_utf8_are_escaped(void **state)
{
    (void)state;
    AUTO(arena_free) struct arena arena = {0};
    assert_string_equal(printable(&arena, "caf\xc3\xa9 \xf0\x9f\x94\xa5"),
                        "caf\xc3\xa9 \xf0\x9f\x94\xa5");
    assert_string_equal(printable(&arena, "a\n\033[0m\x7f"), "a\\x0a\\x1b[0m\\x7f");
    assert_string_equal(printable(&arena, "\xc2\x9b"), "\\xc2\\x9b");
    assert_string_equal(printable(&arena, "\xed\xa0\x80|\xc0\xaf|\xe2\x82"),
                        "\\xed\\xa0\\x80|\\xc0\\xaf|\\xe2\\x82");
}

static void shell_words_are_quoted(void **state)
{
    (void)state;
    AUTO_TEXT struct text text = {0};
    text_add_shell_word(&text, "/usr/bin/ls");
    text_add_shell_word(&text, "it's $(x)");
    assert_string_equal(text_string(&text), "/usr/bin/ls'it'\\''s $(x)'");
}

static void untidy_lines_read_as_clean_ones(void **state)
{
    (void)state;
    struct lines lines = lines_of(span_of_string("\xef\xbb\xbf"
                                                 "0XfF \t a b \r\n\r\n  last"));
    struct span line;
    uint64_t value;
    assert_true(lines_next(&lines, &line));
    assert_true(parse_hex(take_field(&line), &value));
    assert_int_equal(value, 255);
    assert_true(span_is(line, "a b"));
    assert_true(lines_next(&lines, &line));
    assert_true(span_is(line, "last"));
    assert_int_equal(lines.number, 3);
    assert_false(lines_next(&lines, &line));
}

static void numbers_that_overflow_are_refused(void **state)
{
    (void)state;
    uint64_t value;
    assert_false(parse_hex(span_of_string("10000000000000000"), &value));
    assert_false(parse_hex(span_of_string("0x"), &value));
    assert_false(parse_decimal(span_of_string("18446744073709551616"), &value));
    assert_false(parse_time(span_of_string("18446744074"), &value));
    assert_true(parse_time(span_of_string("12.5"), &value));
    assert_int_equal(value, 12500000000);
}

static bool exhaust_under_lock(void *lock, struct error *error)
{
    (void)error;
    LOCKED(lock);
    struct arena arena = {0};
    *(char *)arena_new(&arena, SIZE_MAX, 2) = 1;
    return true;
}

static void running_out_of_memory_is_an_error_that_frees_locks(void **state)
{
    (void)state;
    struct lock lock = {0};
    struct error error;
    assert_false(memory_guard(exhaust_under_lock, &lock, &error));
    assert_non_null(strstr(error.message, "out of memory"));
    assert_int_equal(pthread_mutex_trylock(&lock.mutex), 0);
    pthread_mutex_unlock(&lock.mutex);
}

static int compare_keyed(const void *left, const void *right)
{
    const struct keyed *a = left, *b = right;
    return a->key != b->key ? ORDER(a->key, b->key) : ORDER(a->index, b->index);
}

static void sorting_by_key_is_stable_and_agrees_with_qsort(void **state)
{
    (void)state;
    static const uint64_t masks[] = {0, 1, 0x1f8, 0xff00ff, 0x8000000000000001, UINT64_MAX};
    static const size_t counts[] = {0, 1, 2, 48, 49, 3000};
    static struct keyed ours[3000], expected[3000];
    uint64_t seed = 1;
    for (size_t round = 0; round < COUNT_OF(masks) * COUNT_OF(counts); round++) {
        size_t count = counts[round % COUNT_OF(counts)];
        for (size_t i = 0; i < count; i++) {
            uint64_t key = hash_mix(0, next_random(&seed)) & masks[round / COUNT_OF(counts)];
            ours[i] = expected[i] = (struct keyed){key, i};
        }
        sort_by_key(ours, count);
        qsort(expected, count, sizeof *expected, compare_keyed);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(compare_keyed(&ours[i], &expected[i]), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reader_fails_for_good_past_the_end),
        cmocka_unit_test(leb128_gives_the_dwarf_standards_examples),
        cmocka_unit_test(table_agrees_with_an_array),
        cmocka_unit_test(sorting_by_key_is_stable_and_agrees_with_qsort),
        cmocka_unit_test(numbers_print_as_printf_prints_them),
        cmocka_unit_test(control_characters_and_bad_utf8_are_escaped),
        cmocka_unit_test(shell_words_are_quoted),
        cmocka_unit_test(untidy_lines_read_as_clean_ones),
        cmocka_unit_test(numbers_that_overflow_are_refused),
        cmocka_unit_test(running_out_of_memory_is_an_error_that_frees_locks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
