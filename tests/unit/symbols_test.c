#include "image/symbols.h"
#include "unit.h"

enum { SYMBOL_COUNT = 300, SPAN = 4000 };

static const char *name_at(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(table, address);
    return symbol ? symbol->name : "";
}

static void unsized_symbols_end_at_the_next_or_a_boundary(void **state)
{
    (void)state;
    struct symbol_table table = {0};
    symbol_table_add(&table, (struct symbol){0x300, 0, "last"});
    symbol_table_add(&table, (struct symbol){0x100, 0, "first"});
    symbol_table_add_boundary(&table, 0x280);
    symbol_table_add(&table, (struct symbol){0x200, 0, "second"});
    symbol_table_finish(&table);
    assert_string_equal(name_at(&table, 0xff), "");
    assert_string_equal(name_at(&table, 0x1ff), "first");
    assert_string_equal(name_at(&table, 0x27f), "second");
    assert_string_equal(name_at(&table, 0x280), "");
    assert_string_equal(name_at(&table, 0x300), "");
    assert_int_equal(symbol_table_find(&table, 0x27f)->size, 0x80);
    symbol_table_free(&table);
}

static void aliases_are_ranked_as_perf_does(void **state)
{
    (void)state;
    /* Each beats all before it. */
    static const struct symbol aliases[] = {
        {8, 0, "unsized", SYMBOL_GLOBAL}, {8, 4, "untyped", SYMBOL_GLOBAL, .is_untyped = true},
        {8, 4, "weak", SYMBOL_WEAK},      {8, 4, "local", SYMBOL_LOCAL},
        {8, 4, "__two", SYMBOL_GLOBAL},   {8, 4, "a", SYMBOL_GLOBAL},
        {8, 4, "longer", SYMBOL_GLOBAL},
    };
    for (size_t count = 2; count <= COUNT_OF(aliases); count++) {
        for (size_t shift = 0; shift < count; shift++) {
            struct symbol_table table = {0};
            for (size_t i = 0; i < count; i++)
                symbol_table_add(&table, aliases[(i + shift) % count]);
            symbol_table_finish(&table);
            assert_string_equal(name_at(&table, 9), aliases[count - 1].name);
            assert_int_equal(table.symbols.count, count);
            symbol_table_free(&table);
        }
    }
}

static void overlapping_symbols_agree_with_a_plain_search(void **state)
{
    (void)state;
    struct symbol symbols[SYMBOL_COUNT];
    struct symbol_table table = {0};
    for (uint64_t i = 0; i < SYMBOL_COUNT; i++) {
        symbols[i] = (struct symbol){i * 1237 % SPAN, 1 + i * 7919 % (i % 16 ? 12 : 200), "name"};
        symbol_table_add(&table, symbols[i]);
    }
    symbol_table_finish(&table);
    for (uint64_t address = 0; address < SPAN + 200; address++) {
        uint64_t expected = UINT64_MAX;
        for (size_t i = 0; i < SYMBOL_COUNT; i++)
            if (address - symbols[i].start < symbols[i].size &&
                (expected == UINT64_MAX || symbols[i].start > expected))
                expected = symbols[i].start;
        const struct symbol *found = symbol_table_find(&table, address);
        assert_int_equal(found ? found->start : UINT64_MAX, expected);
    }
    symbol_table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unsized_symbols_end_at_the_next_or_a_boundary),
        cmocka_unit_test(aliases_are_ranked_as_perf_does),
        cmocka_unit_test(overlapping_symbols_agree_with_a_plain_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
