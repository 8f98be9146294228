/* The table of fields, and the names of events. */
#include "query/event_name.h"
#include "query/field_reader.h"
#include "unit/unit.h"

static const struct field *sort_key(const char *name)
{
    const struct field *field;
    for (size_t i = 0; (field = field_at_index(i)) && !same_string(field->sort_names, name);)
        i++;
    assert_non_null(field);
    return field;
}

static void assert_shown(const struct field *field, struct field_subject *subject, const char *text)
{
    AUTO_TEXT struct text shown = {0};
    field_format(&shown, field, field->extract(field, subject), subject->options);
    assert_string_equal(text_string(&shown), text);
}

static void each_entry_is_whole_and_has_its_own_name(void **state)
{
    (void)state;
    const struct field *field;
    for (size_t i = 0; (field = field_at_index(i)); i++) {
        assert_non_null(field->extract);
        assert_true(field->name || field->sort_names);
        assert_true(!field->name || field_named(field->name) == field);
        assert_true(!field->sort_names || (field->header && sort_key(field->sort_names) == field));
        assert_true(!field->sample_type || field->record_flag);
    }
}

static void members_keep_their_width_and_sign(void **state)
{
    (void)state;
    struct named_sample sample = {
        .fields = {
            .cpu = -1, .instruction_latency = UINT16_MAX, .retire_latency = 2, .addr = ~0ULL}};
    struct field_subject subject = {&(struct field_options){0}, .sample = &sample};
    assert_shown(field_named("cpu"), &subject, "-001");
    assert_shown(field_named("ins_lat"), &subject, "65535");
    assert_shown(field_named("addr"), &subject, "18446744073709551615");
    assert_true(field_compare(field_named("cpu"), number_value(UINT64_MAX), number_value(0)) < 0);
    assert_true(field_compare(field_named("addr"), number_value(UINT64_MAX), number_value(0)) > 0);
}

static void times_fall_into_slices(void **state)
{
    (void)state;
    struct named_sample sample = {.fields.time = 12345678901};
    struct field_options options = {.time_quantum = 250000000};
    struct field_subject subject = {&options, .sample = &sample};
    assert_shown(field_named("time"), &subject, "12.250000");
    options = (struct field_options){.nanoseconds = true};
    assert_shown(field_named("time"), &subject, "12.345678901");
}

static void equal_texts_give_equal_keys(void **state)
{
    (void)state;
    AUTO(interner_free) struct interner strings = {.gap = {0}};
    AUTO(subject_free) struct field_subject subject = {0};
    const struct task tasks[] = {{1, 9, "a"}, {1, 10, "a"}, {2, 9, "a"}};
    union value keys[3];
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        subject.task = &tasks[i];
        keys[i] = field_key(sort_key("tid"), &subject, &strings);
    }
    assert_string_equal(keys[0].text, "      9:a");
    assert_memory_equal(&keys[0], &keys[2], sizeof *keys);
    assert_true(field_compare(sort_key("tid"), keys[0], keys[1]) < 0);
}

static void an_event_goes_by_its_name_without_pmu_or_modifiers(void **state)
{
    (void)state;
    static const char *const cycles[] = {"cycles", "cycles:u", "cycles/period=9/",
                                         "cpu_atom/cycles/P", "cpu_core/cycles,period=9/u"};
    static const char *const others[] = {"cycles-ct", "ref-cycles", "cpu/ref-cycles/",
                                         "cpu/cycles=1/", "cpu/cycles"};
    for (size_t i = 0; i < COUNT_OF(cycles); i++) {
        assert_true(event_name_matches(cycles[i], "cycles"));
        assert_false(event_name_matches(others[i], "cycles"));
    }
    assert_true(event_name_matches("cpu_atom/cycles/P", "cycles:P"));
    assert_false(event_name_matches("cpu_atom/cycles/P", "cpu_core/cycles"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_entry_is_whole_and_has_its_own_name),
        cmocka_unit_test(members_keep_their_width_and_sign),
        cmocka_unit_test(times_fall_into_slices),
        cmocka_unit_test(equal_texts_give_equal_keys),
        cmocka_unit_test(an_event_goes_by_its_name_without_pmu_or_modifiers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
