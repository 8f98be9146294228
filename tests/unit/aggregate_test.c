/* The aggregate, the stack table and the interner, against plain arrays, from several threads. */
#include "base/workers.h"
#include "query/aggregate.h"
#include "query/stack_table.h"
#include "unit/unit.h"

enum { THREADS = 4, KEYS = 20000, PARTS = 200000 };

struct test_row {
    struct first_seen first;
    uint64_t count;
    uint64_t sum;
    uint64_t key[2];
};

static struct test_row part_number(uint64_t number)
{
    uint64_t key = hash_mix(0, number) % KEYS;
    return (struct test_row){{number, number * 10}, 1, number % 7, {key % 100, key / 100}};
}

static bool add_every_nth_part(void *context, size_t first, struct error *error)
{
    (void)error;
    struct aggregate_buffer buffer = {context};
    for (uint64_t number = first; number < PARTS; number += THREADS) {
        struct test_row row = part_number(number);
        aggregate_add(&buffer, &row);
    }
    aggregate_flush(&buffer);
    aggregate_buffer_free(&buffer);
    return true;
}

static void sums_and_order_do_not_depend_on_threads(void **state)
{
    (void)state;
    static struct test_row expected[KEYS];
    size_t distinct = 0;
    for (uint64_t number = 0; number < PARTS; number++) {
        struct test_row part = part_number(number),
                        *sum = &expected[part.key[1] * 100 + part.key[0]];
        distinct += !sum->count;
        *sum = sum->count ? (struct test_row){sum->first,
                                              sum->count + 1,
                                              sum->sum + part.sum,
                                              {part.key[0], part.key[1]}}
                          : part;
    }
    AUTO(aggregate_clear) struct aggregate aggregate = {2, sizeof(struct test_row)};
    assert_true(team_run(&(struct team){add_every_nth_part, .context = &aggregate}, THREADS, NULL));
    aggregate_rows rows = aggregate_snapshot(&aggregate, NULL);
    assert_int_equal(rows.count, distinct);
    const struct test_row *before = NULL;
    array_each (item, &rows) {
        const struct test_row *row = *item;
        assert_memory_equal(row, &expected[row->key[1] * 100 + row->key[0]], sizeof *row);
        assert_true(!before || before->first.sequence < row->first.sequence);
        before = row;
    }
    array_free(&rows);
}

static void a_snapshot_stays_as_it_was_while_filling_goes_on(void **state)
{
    (void)state;
    AUTO(aggregate_clear) struct aggregate aggregate = {2, sizeof(struct test_row)};
    AUTO(aggregate_buffer_free) struct aggregate_buffer buffer = {&aggregate};
    AUTO(arena_free) struct arena copies = {0};
    const uint64_t sums[] = {UINT64_MAX - 5, UINT64_MAX};
    const struct test_row *seen[2];
    for (uint64_t i = 0; i < 2; i++) {
        aggregate_add(&buffer, &(struct test_row){{i}, 1, sums[0], {1, 2}});
        aggregate_flush(&buffer);
        aggregate_rows rows = aggregate_snapshot(&aggregate, &copies);
        assert_int_equal(rows.count, 1);
        seen[i] = rows.items[0];
        array_free(&rows);
    }
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(seen[i]->count, i + 1);
        assert_int_equal(seen[i]->sum, sums[i]);
    }
}

enum { STACKS = 3 * 3 * 3 * 3 * 3 * 3 * 3, DEPTH = 7 };

struct stacking {
    struct stack_table table;
    struct site sites[3];
    const struct stack *found[THREADS][STACKS];
};

/* Stack N has the digits of N in base 3 as its sites. */
static bool add_all_stacks(void *context, size_t thread, struct error *error)
{
    (void)error;
    struct stacking *stacking = context;
    for (size_t turn = 0; turn < STACKS; turn++) {
        size_t number = (turn + thread * 500) % STACKS;
        struct stack_level items[DEPTH];
        struct stack_levels levels = {items};
        for (size_t rest = number; levels.count < DEPTH; rest /= 3)
            stack_levels_push(&levels, &stacking->sites[rest % 3]);
        stack_table_add_all(&stacking->table, &levels, 1, &stacking->found[thread][number]);
    }
    return true;
}

static void threads_share_each_stack_and_its_callers(void **state)
{
    (void)state;
    AUTO_FREE struct stacking *stacking = NEW(struct stacking);
    assert_true(team_run(&(struct team){add_all_stacks, .context = stacking}, THREADS, NULL));
    assert_int_equal(stacking->table.stacks.count, (3 * STACKS - 3) / 2);
    for (size_t number = 0; number < STACKS; number++) {
        size_t digits = 0;
        stack_each (at, stacking->found[0][number])
            digits = 3 * digits + (size_t)(at.site - stacking->sites);
        assert_int_equal(digits, number);
        for (size_t thread = 1; thread < THREADS; thread++)
            assert_ptr_equal(stacking->found[thread][number], stacking->found[0][number]);
    }
    stack_table_free(&stacking->table);
}

static void strings_get_one_copy_and_dense_ids(void **state)
{
    (void)state;
    AUTO(interner_free) struct interner strings = {.gap = {0}};
    for (unsigned i = 0; i < 3000; i++) {
        AUTO_FREE char *text = memory_format("%u", i % 1000);
        const char *copy = intern_string(&strings, text);
        assert_string_equal(copy, text);
        assert_int_equal(interned_id(copy), i % 1000);
    }
    assert_null(intern_string(&strings, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_and_order_do_not_depend_on_threads),
        cmocka_unit_test(a_snapshot_stays_as_it_was_while_filling_goes_on),
        cmocka_unit_test(threads_share_each_stack_and_its_callers),
        cmocka_unit_test(strings_get_one_copy_and_dense_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
