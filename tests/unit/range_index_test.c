#include "image/range_index.h"
#include "unit/unit.h"

static bool covers(struct address_range range, uint64_t address)
{
    return range.start <= address && address < range.end;
}

static size_t find_naively(const struct address_range *ranges, uint64_t address, size_t limit)
{
    size_t found = 0;
    for (size_t number = 1; number < limit; number++) {
        if (covers(ranges[number - 1], address))
            found = number;
    }
    return found;
}

static void agrees_with_a_linear_search(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t count = 0; count < 120; count++) {
        struct address_range ranges[120];
        struct range_index index = {0};
        /* Spread over several bytes of the address; some ranges are empty, and some backwards. */
        uint64_t scale = UINT64_C(0x01010101010101) >> count % 7 * 8;
        for (size_t i = 0; i < count; i++) {
            uint64_t start = 5 + next_random(&seed) % 100;
            uint64_t end = start + next_random(&seed) % (i % 8 ? 10 : 100) - 2;
            ranges[i] = (struct address_range){start * scale, end * scale};
            range_index_add(&index, ranges[i].start, ranges[i].end);
        }
        range_index_finish(&index);
        for (uint64_t step = 0; step < 420; step++) {
            uint64_t address = step / 2 * scale - step % 2;
            size_t limit = next_random(&seed) % (count + 2);
            assert_int_equal(range_index_find(&index, address),
                             find_naively(ranges, address, count + 1));
            assert_int_equal(range_index_find_below(&index, address, limit),
                             find_naively(ranges, address, limit));
            size_t next = MAX(limit, 1);
            while (next <= count && !covers(ranges[next - 1], address))
                next++;
            assert_int_equal(range_index_find_from(&index, address, limit),
                             next > count ? 0 : next);
        }
        range_index_free(&index);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_a_linear_search)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
