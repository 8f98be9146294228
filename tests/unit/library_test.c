/* libperfatlas, through its public header, on the recording that the project ships. */
#include "base/text.h"
#include "unit/unit.h"

#include <jansson.h>
#include <perfatlas.h>
#include <stdio.h>

static struct pfa_recording *open_demo(uint32_t flags)
{
    AUTO_FREE char *path = memory_format("%s/demo/perf.data", getenv("FIXTURES"));
    AUTO_FREE char *cache = memory_format("%s/demo/buildid-cache", getenv("FIXTURES"));
    struct pfa_options options = {.size = sizeof options, .flags = flags, .buildid_dir = cache};
    struct pfa_recording *recording = pfa_open(path, &options, NULL);
    assert_non_null(recording);
    return recording;
}

static const struct pfa_frame *real_frame(const struct pfa_frame *frame)
{
    while (frame->inlined_into)
        frame = frame->inlined_into;
    return frame;
}

struct search {
    const char *function;
    struct pfa_address at;
    const struct pfa_frame *frame;
    const char *outermost;
    size_t visited;
};

static int stop_at_function(const struct pfa_sample *sample, void *context)
{
    struct search *search = context;
    search->visited++;
    search->at = sample->at;
    search->frame = sample->stack[0].frame;
    for (size_t i = 0; i < sample->depth; i++)
        if (same_string(real_frame(sample->stack[i].frame)->name, "main"))
            search->outermost = "main";
    return search->function && same_string(real_frame(search->frame)->name, search->function);
}

static void samples_have_stacks_and_addresses_resolve_alike(void **state)
{
    (void)state;
    struct pfa_recording *recording = open_demo(0);
    assert_string_equal(pfa_get_info(recording)->arch, "arm64");
    assert_string_equal(pfa_get_info(recording)->events[0], "cpu-clock");

    struct search search = {.function = "sift_down"};
    assert_int_equal(pfa_each_sample(recording, stop_at_function, &search, NULL), 1);
    assert_string_equal(real_frame(search.frame)->name, "sift_down");
    assert_string_equal(search.outermost, "main");
    assert_true(ends_with(search.frame->file, ".c") && search.frame->line > 0);

    struct pfa_address addresses[] = {search.at,
                                      {.address = 16, .pid = search.at.pid, .mode = PFA_MODE_USER}};
    const struct pfa_frame *frames[2];
    assert_int_equal(pfa_resolve(recording, addresses, 2, frames, NULL), 0);
    assert_ptr_equal(frames[0], search.frame);
    assert_null(frames[1]->name);
    assert_string_equal(frames[1]->reason, "no-mapping");

    uint8_t code[8];
    struct pfa_error error;
    assert_int_equal(pfa_read_code(recording, &addresses[0], code, sizeof code, NULL), sizeof code);
    assert_int_equal(pfa_read_code(recording, &addresses[1], code, sizeof code, &error), -1);
    assert_non_null(strstr(error.message, "no code is known at 0x10"));
    assert_non_null(strstr(pfa_explain(recording, &addresses[0], NULL), "sift_down"));
    pfa_close(recording);
}

static void explain_counts_the_samples_that_iteration_visits(void **state)
{
    (void)state;
    struct pfa_recording *recording = open_demo(PFA_NO_STACKS | PFA_NO_INLINE);
    struct search search = {0};
    assert_int_equal(pfa_each_sample(recording, stop_at_function, &search, NULL), 0);
    assert_null(search.frame->file);
    json_t *summary = json_loads(pfa_explain(recording, NULL, NULL), 0, NULL);
    assert_true(search.visited > 1000);
    assert_int_equal(json_integer_value(json_object_get(summary, "samples")), search.visited);
    json_decref(summary);
    assert_null(pfa_warning(recording, 0));
    pfa_close(recording);
}

static void a_malformed_hint_is_quoted(void **state)
{
    (void)state;
    struct pfa_recording *recording = open_demo(0);
    struct pfa_error error;
    assert_int_equal(pfa_add_map_hint(recording, "no-at-sign", &error), -1);
    assert_non_null(strstr(error.message, "no-at-sign"));
    pfa_close(recording);
}

static void a_file_without_an_address_is_placed(void **state)
{
    (void)state;
    AUTO_FREE char *path = memory_format("%s/loader/arm64/shared.data", getenv("FIXTURES"));
    AUTO_FREE char *file = memory_format("%s/loader/arm64/loaded.so", getenv("FIXTURES"));
    struct pfa_recording *recording = pfa_open(path, NULL, NULL);
    struct search search = {.function = "first_leaf"};
    assert_int_equal(pfa_each_sample(recording, stop_at_function, &search, NULL), 0);
    assert_int_equal(pfa_add_map_hint(recording, file, NULL), 0);
    assert_int_equal(pfa_each_sample(recording, stop_at_function, &search, NULL), 1);
    pfa_close(recording);
}

static void options_may_be_older_or_newer_than_the_library(void **state)
{
    (void)state;
    AUTO_FREE char *path = memory_format("%s/demo/perf.data", getenv("FIXTURES"));
    struct {
        struct pfa_options known;
        uint64_t future;
    } options = {{.size = sizeof options}};
    struct pfa_error error;
    struct pfa_recording *recording = pfa_open(path, &options.known, &error);
    assert_non_null(recording);
    pfa_close(recording);

    options.future = 1;
    assert_null(pfa_open(path, &options.known, &error));
    assert_non_null(strstr(error.message, "upgrade"));

    options.known =
        (struct pfa_options){.size = offsetof(struct pfa_options, arch), .arch = "beyond the size"};
    recording = pfa_open(path, &options.known, &error);
    assert_non_null(recording);
    pfa_close(recording);
}

static void errors_name_the_file_printably(void **state)
{
    (void)state;
    struct pfa_error error;
    assert_null(pfa_open("absent\n.data", NULL, &error));
    assert_non_null(strstr(error.message, "absent\\x0a.data"));
}

/* Compiles a script with mkrec, which lies beside this program. */
static struct pfa_recording *open_script(const char *script)
{
    AUTO_FREE char *command = memory_format("'%s/tests/mkrec' made.data", getenv("BUILD"));
    FILE *input = popen(command, "w");
    assert_non_null(input);
    fputs(script, input);
    assert_int_equal(pclose(input), 0);
    struct pfa_recording *recording = pfa_open("made.data", NULL, NULL);
    assert_non_null(recording);
    return recording;
}

struct journal {
    struct pfa_recording *recording;
    struct text text;
};

static void note_value(struct journal *journal, const char *name, const struct pfa_value *value)
{
    if (value && value->type == PFA_TEXT)
        text_format(&journal->text, " %s=%s", name, value->text);
    else if (value)
        text_format(&journal->text, " %s=%lld", name, (long long)value->number);
}

static int note_sample(const struct pfa_sample *sample, void *context)
{
    static const char *const names[] = {"cgroup", "weight", "ureg.SP", "ureg.AX",
                                        "dso",    "cpu",    "cycles",  "absent"};
    struct journal *journal = context;
    text_add(&journal->text, ";sample");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        note_value(journal, names[i], pfa_get_field(journal->recording, names[i]));
    for (size_t i = 0; i <= sample->branch_count; i++) {
        note_value(journal, "from", pfa_get_branch_field(journal->recording, i, "addr_from"));
        note_value(journal, "to", pfa_get_branch_field(journal->recording, i, "dso_to"));
    }
    return 0;
}

static int note_record(const struct pfa_record *record, void *context)
{
    static const char *const names[] = {"path", "start", "parent_tid", "out"};
    struct journal *journal = context;
    text_format(&journal->text, ";%s", record->type);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        note_value(journal, names[i], pfa_get_field(journal->recording, names[i]));
    return same_string(record->type, "SWITCH");
}

static void fields_and_records_are_read_by_name(void **state)
{
    (void)state;
    struct journal journal = {
        open_script("mmap start=4096 path=/absent/lib.so\n"
                    "raw type=19 body=u64:7,name:/web\n"
                    "sample ip=4100 cgroup=7 weight=33 regs=7:512 branches=10/4200,20/30\n"
                    "fork tid=101\n"
                    "switch out\n"
                    "sample ip=1 regs=7:1\n")};
    assert_int_equal(pfa_each_record(journal.recording, note_sample, note_record, &journal, NULL),
                     1);
    assert_string_equal(text_string(&journal.text),
                        ";MMAP2 path=/absent/lib.so start=4096;CGROUP path=/web"
                        ";sample cgroup=/web weight=33 ureg.SP=512 dso=lib.so"
                        " from=10 to=lib.so from=20 to=[unknown];FORK parent_tid=100;SWITCH out=1");
    assert_null(pfa_get_field(journal.recording, "dso"));

    const struct pfa_info *info = pfa_get_info(journal.recording);
    int listed = 0;
    for (size_t i = 0; i < info->field_count; i++)
        listed += same_string(info->fields[i], "ureg.SP") + 2 * same_string(info->fields[i], "cpu");
    assert_int_equal(listed, 1);
    text_free(&journal.text);
    pfa_close(journal.recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_have_stacks_and_addresses_resolve_alike),
        cmocka_unit_test(explain_counts_the_samples_that_iteration_visits),
        cmocka_unit_test(fields_and_records_are_read_by_name),
        cmocka_unit_test(a_malformed_hint_is_quoted),
        cmocka_unit_test(a_file_without_an_address_is_placed),
        cmocka_unit_test(options_may_be_older_or_newer_than_the_library),
        cmocka_unit_test(errors_name_the_file_printably),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
