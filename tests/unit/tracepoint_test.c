/* Fields of a tracepoint, and cgroup paths. */
#include "perfdata/tracepoint_text.h"
#include "space/cgroups.h"
#include "unit.h"

static const char format[] =
    "name: switch\nID: 7\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
    "\tfield:short nice;\toffset:2;\tsize:2;\tsigned:1;\n"
    "\tfield:char comm[12];\toffset:4;\tsize:12;\tsigned:0;\n"
    "\tfield:int state;\toffset:16;\tsize:4;\tsigned:1;\n"
    "\tfield:__rel_loc char[] path;\toffset:20;\tsize:4;\tsigned:0;\n\n"
    "print fmt: \"comm=%s state=%s [%d]\", REC->comm, REC->state ? \"S\" : \"R\", REC->nice\n";

static const uint8_t raw[] = "\7\0\xfe\xff"
                             "a state=X\0\0\0"
                             "\1\0\0\0"
                             "\0\0\4\0"
                             "/sh";

static void add_number(struct text *out, uint64_t value, size_t size)
{
    value = htole64(value);
    text_add_bytes(out, &value, size);
}

static void add_tracing_data(struct text *out)
{
    static const char start[] = "\27\10\104tracing0.6\0\0\10\0\20\0";
    text_add_bytes(out, start, sizeof start);
    text_repeat(out, '\0', 2 * (1 + sizeof(uint64_t)) + sizeof(uint32_t)); /* headers, ftrace */
    add_number(out, 1, 4);
    text_add_bytes(out, "demo", sizeof "demo");
    add_number(out, 1, 4);
    add_number(out, strlen(format), 8);
    text_add(out, format);
}

static void assert_field(const struct sample *sample, const char *name, const char *expected)
{
    struct tracepoint_printer *printer = tracepoint_printer_create("test", NULL);
    AUTO_TEXT struct text out = {0};
    tracepoint_add_field(&out, printer, sample, tracepoint_field(sample->event->tracepoint, name),
                         (struct kernel_namer){0});
    assert_string_equal(text_string(&out), expected);
    tracepoint_printer_destroy(printer);
}

static void fields_have_values_and_text(void **state)
{
    (void)state;
    AUTO_TEXT struct text bytes = {0};
    add_tracing_data(&bytes);
    struct arena arena = {0};
    struct tracing_data data = {0};
    tracing_data_parse(&data, &arena, (struct span){(uint8_t *)bytes.data, bytes.size});
    struct event event = {.tracepoint = table_get(&data.tracepoints, 7)};
    if (!event.tracepoint)
        abort();
    assert_string_equal(event.tracepoint->name, "demo:switch");
    assert_int_equal(event.tracepoint->field_count, 5);

    struct sample sample = {.event = &event, .raw = {raw, sizeof raw}};
    struct tracepoint_value nice =
        tracepoint_value(tracepoint_field(event.tracepoint, "nice"), sample.raw);
    assert_int_equal(nice.kind, TRACEPOINT_SIGNED);
    assert_int_equal((int64_t)nice.number, -2);
    assert_field(&sample, "nice", "-2");
    assert_field(&sample, "comm", "a state=X");
    assert_field(&sample, "state", HAVE_TRACEEVENT ? "S" : "1");
    assert_field(&sample, "path", "/sh");

    sample.raw.size--;
    assert_int_equal(tracepoint_value(tracepoint_field(event.tracepoint, "path"), sample.raw).kind,
                     TRACEPOINT_ABSENT);
    tracing_data_free(&data);
    arena_free(&arena);
}

static void older_cgroup_trees_do_not_change(void **state)
{
    (void)state;
    struct arena arena = {0};
    const struct cgroups *trees[100] = {NULL};
    for (unsigned id = 1; id < COUNT_OF(trees); id++)
        trees[id] = cgroups_with(&arena, trees[id - 1], id, arena_format(&arena, "/%u", id));
    for (unsigned id = 1; id < COUNT_OF(trees); id++) {
        assert_null(cgroup_path(trees[id - 1], id));
        assert_string_equal(cgroup_path(trees[99], id), arena_format(&arena, "/%u", id));
    }
    assert_string_equal(cgroup_path(cgroups_with(&arena, trees[99], 5, "/new"), 5), "/new");
    assert_string_equal(cgroup_path(trees[99], 5), "/5");
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_have_values_and_text),
        cmocka_unit_test(older_cgroup_trees_do_not_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
