/* Seeded properties of the reader, against recordings whose contents the test chose. */
#include "unit/unit.h"

#include "base/file.h"
#include "perfdata/recording.h"
#include "perfdata/sample.h"
#include "writer/writer.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CPUS = 3, LIST_LIMIT = 6, ROUND_SPAN = 1000, EVENTS = 2 };

/* What a sample was made from. Its number is its ip. */
struct planned_sample {
    struct writer_origin origin;
    uint64_t seed;
    uint64_t end_offset; /* in a file that is not compressed */
};

struct plan {
    struct writer *writer;
    struct writer_event events[EVENTS];
    ARRAY(struct planned_sample) samples;
};

/* The lists of a sample, which its fields point to. */
struct contents {
    struct writer_sample fields;
    uint64_t counter;
    uint64_t chain[LIST_LIMIT];
    uint64_t bytes[LIST_LIMIT];
    struct writer_branch branches[LIST_LIMIT];
};

static uint64_t random_word(uint64_t *seed)
{
    uint64_t high = next_random(seed);
    return (high << 23 ^ next_random(seed)) & INT64_MAX;
}

static void make_contents(struct contents *contents, uint64_t number, uint64_t seed)
{
    struct writer_sample *fields = &contents->fields;
    *contents = (struct contents){
        .fields = {.ip = number, .counters = &contents->counter, .counter_count = 1}};
    uint64_t *words[] = {&fields->addr,           &fields->period,           &fields->weight,
                         &fields->data_source,    &fields->physical_address, &fields->transaction,
                         &fields->data_page_size, &fields->code_page_size,   &fields->cgroup};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        *words[i] = random_word(&seed);
    for (size_t i = 0; i < LIST_LIMIT; i++) {
        contents->chain[i] = random_word(&seed);
        contents->bytes[i] = random_word(&seed);
        contents->branches[i].from = random_word(&seed);
        contents->branches[i].to = random_word(&seed);
        contents->branches[i].flags = next_random(&seed) & 0xffffff;
        fields->user_registers.values[i] = random_word(&seed);
        fields->interrupt_registers.values[i] = random_word(&seed);
    }
    fields->user_registers.abi = next_random(&seed) % 3;
    fields->interrupt_registers.abi = next_random(&seed) % 3;
    fields->chain = contents->chain;
    fields->chain_length = next_random(&seed) % LIST_LIMIT;
    fields->branches = contents->branches;
    fields->branch_count = next_random(&seed) % LIST_LIMIT;
    const uint8_t *bytes = (const uint8_t *)contents->bytes;
    fields->raw = (struct span){bytes, 4 + 8 * (next_random(&seed) % 4)};
    fields->stack = (struct span){bytes, 8 * (next_random(&seed) % 4)};
    fields->aux = (struct span){bytes, 8 * (next_random(&seed) % 3)};
}

static struct writer_event random_event(uint64_t *seed)
{
    uint64_t type = next_random(seed) & ((SAMPLE_WEIGHT_STRUCT << 1) - 1);
    if (type & SAMPLE_WEIGHT)
        type &= ~(uint64_t)SAMPLE_WEIGHT_STRUCT;
    struct writer_event event = {
        .name = "event",
        .period = 77,
        .sample_type = type | SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME,
        .flags = ATTR_SAMPLE_ID_ALL | UINT64_C(1) << ATTR_PRECISE_SHIFT,
        .user_stack_size = 32,
    };
    /* Without ids, counters are only a field to pass over. */
    event.read_format = next_random(seed) & 0x1f & ~(uint64_t)FORMAT_ID;
    event.branch_sample_type =
        next_random(seed) & (BRANCH_SAMPLE_HARDWARE_INDEX | BRANCH_SAMPLE_COUNTERS);
    event.user_register_mask = next_random(seed) % (1 << LIST_LIMIT);
    event.interrupt_register_mask = next_random(seed) % (1 << LIST_LIMIT);
    return event;
}

static void add_sample(struct plan *plan, struct writer_origin origin, uint64_t seed)
{
    struct contents contents;
    make_contents(&contents, plan->samples.count, seed);
    writer_sample(plan->writer, origin, &contents.fields);
    array_push(&plan->samples, (struct planned_sample){origin, seed, writer_offset(plan->writer)});
}

/* A buffer may hold samples older than the end of the last round, as it does in perf. */
static void add_round(struct plan *plan, uint64_t round, uint64_t *seed)
{
    for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
        uint64_t time = round * ROUND_SPAN;
        for (uint64_t count = next_random(seed) % 5; count; count--) {
            time += next_random(seed) % 5 * (ROUND_SPAN / 10);
            struct writer_origin origin = {.pid = 5, .cpu = cpu, .time = time, .misc = MODE_USER};
            origin.event = next_random(seed) % EVENTS;
            origin.tid = (int32_t)(next_random(seed) % 100000);
            add_sample(plan, origin, next_random(seed));
            if (time % 3 == 0)
                writer_comm(plan->writer, origin, "between");
        }
    }
    writer_round(plan->writer);
}

static struct plan make_plan(struct writer_options options, uint64_t seed, uint64_t rounds)
{
    options.arch = "s390x";
    struct plan plan = {.writer = writer_create(&options)};
    for (size_t i = 0; i < EVENTS; i++) {
        plan.events[i] = random_event(&seed);
        writer_add_event(plan.writer, &plan.events[i]);
    }
    writer_string_feature(plan.writer, FEATURE_HOSTNAME, "board");
    for (uint64_t round = 1; round <= rounds; round++)
        add_round(&plan, round, &seed);
    return plan;
}

static void free_plan(struct plan *plan)
{
    writer_destroy(plan->writer);
    array_free(&plan->samples);
}

static void check_bytes(struct span got, struct span wanted, bool recorded)
{
    assert_int_equal(got.size, recorded ? wanted.size : 0);
    if (got.size)
        assert_memory_equal(got.data, wanted.data, got.size);
}

static void check_registers(const struct sample_registers *got,
                            const struct writer_registers *wanted, uint64_t mask)
{
    for (unsigned i = 0; i < LIST_LIMIT; i++) {
        uint64_t value = wanted->values[i];
        assert_int_equal(sample_register(got, i, &value), wanted->abi && mask >> i & 1);
        assert_int_equal(value, wanted->values[i]);
    }
}

static void check_lists(const struct sample *got, const struct writer_sample *wanted,
                        const struct writer_event *event)
{
    uint64_t type = event->sample_type;
    assert_int_equal(got->callchain.count, type & SAMPLE_CALLCHAIN ? wanted->chain_length : 0);
    for (size_t i = 0; i < got->callchain.count; i++)
        assert_int_equal(word_at(got->callchain, i), wanted->chain[i]);
    assert_int_equal(sample_branch_count(got),
                     type & SAMPLE_BRANCH_STACK ? wanted->branch_count : 0);
    for (size_t i = 0; i < sample_branch_count(got); i++) {
        struct branch branch = sample_branch(got, i);
        assert_int_equal(branch.from, wanted->branches[i].from);
        assert_int_equal(branch.to, wanted->branches[i].to);
        assert_int_equal(branch.mispredicted | branch.predicted << 1 | branch.in_transaction << 2 |
                             branch.aborted << 3 | branch.cycles << 4 | branch.type << 20,
                         wanted->branches[i].flags);
    }
    check_bytes(got->raw, wanted->raw, type & SAMPLE_RAW);
    check_bytes(got->user_stack, wanted->stack, type & SAMPLE_STACK_USER);
    check_registers(&got->user_registers, &wanted->user_registers,
                    type & SAMPLE_REGS_USER ? event->user_register_mask : 0);
    check_registers(&got->interrupt_registers, &wanted->interrupt_registers,
                    type & SAMPLE_REGS_INTR ? event->interrupt_register_mask : 0);
}

static void check_sample(const struct plan *plan, const struct record *record,
                         const struct sample *got)
{
    assert_in_range(got->ip, 0, plan->samples.count - 1);
    const struct planned_sample *planned = &plan->samples.items[got->ip];
    const struct writer_event *event = &plan->events[planned->origin.event];
    uint64_t type = event->sample_type;
    struct contents contents;
    make_contents(&contents, got->ip, planned->seed);
    const struct writer_sample *wanted = &contents.fields;

    assert_int_equal(got->event->index, planned->origin.event);
    assert_int_equal(got->event->attr.flags, event->flags);
    assert_true(got->tid == planned->origin.tid && record->tid == got->tid && got->pid == 5);
    assert_true(got->time == planned->origin.time && record->time == got->time);
    assert_true(got->cpu == (type & SAMPLE_CPU ? (int32_t)planned->origin.cpu : -1));
    assert_true(record->cpu == got->cpu);
    assert_int_equal(got->period, type & SAMPLE_PERIOD ? wanted->period : event->period);
    assert_int_equal(got->addr, type & SAMPLE_ADDR ? wanted->addr : 0);
    assert_int_equal(got->weight | (uint64_t)got->instruction_latency << 32 |
                         (uint64_t)got->retire_latency << 48,
                     type & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT) ? wanted->weight : 0);
    assert_int_equal(got->data_source, type & SAMPLE_DATA_SRC ? wanted->data_source : 0);
    assert_int_equal(got->physical_address, type & SAMPLE_PHYS_ADDR ? wanted->physical_address : 0);
    assert_int_equal(got->data_page_size,
                     type & SAMPLE_DATA_PAGE_SIZE ? wanted->data_page_size : 0);
    assert_int_equal(got->code_page_size,
                     type & SAMPLE_CODE_PAGE_SIZE ? wanted->code_page_size : 0);
    check_lists(got, wanted, event);
}

static size_t taken_in_bulk;

/* Returns the count. The samples are those first written, by time, and as written within a time. */
static size_t check_pass(const struct plan *plan, struct recording *recording)
{
    struct record records[3];
    struct sample last = {0};
    uint64_t highest = 0;
    size_t count = 0;
    for (enum read_result result = READ_RECORD; result != READ_END;) {
        size_t taken = recording_next_samples(recording, records, count % 4, SIZE_MAX);
        taken_in_bulk += taken;
        if (!taken) {
            result = recording_next(recording, records, NULL);
            assert_true(result == READ_RECORD || result == READ_END);
            taken = result == READ_RECORD && records->type == RECORD_SAMPLE;
        }
        for (const struct record *record = records; record < records + taken; record++) {
            struct sample sample;
            assert_true(sample_parse(record, &sample));
            check_sample(plan, record, &sample);
            assert_true(sample.time > last.time ||
                        (sample.time == last.time && sample.ip > last.ip));
            highest = MAX(highest, sample.ip + 1);
            last = sample;
            count++;
        }
    }
    assert_int_equal(highest, count);
    return count;
}

static struct recording *open_descriptor(int descriptor, const struct recording_options *options)
{
    AUTO_FREE char *path = memory_format("/proc/self/fd/%d", descriptor);
    struct recording *recording = recording_open(path, options, NULL);
    close(descriptor);
    return recording;
}

static struct recording *open_file(struct span bytes, struct recording_options options)
{
    int descriptor = memfd_create("recording", MFD_CLOEXEC);
    assert_true(file_write(descriptor, "memory", bytes.data, bytes.size, NULL));
    return open_descriptor(descriptor, &options);
}

/* The caller waits for the writing process. */
static struct recording *open_pipe(struct span bytes, struct recording_options options)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    if (!fork())
        _exit(!file_write(ends[1], "a pipe", bytes.data, bytes.size, NULL));
    int saved = dup(STDIN_FILENO);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
    struct recording *recording = recording_open("-", &options, NULL);
    dup2(saved, STDIN_FILENO);
    close(saved);
    return recording;
}

static const struct writer_options forms[] = {
    {0},
    {.pipe = true},
    {.compression = RECORD_COMPRESSED, .chunk_size = 300},
    {.compression = RECORD_COMPRESSED2, .chunk_size = 777, .pipe = true},
    {.old_magic = true, .narrow_longs = true},
    {.attr_size = 200},
};

static void check_whole(const struct plan *plan, struct recording *recording, int passes)
{
    assert_non_null(recording);
    assert_string_equal(recording_info(recording)->arch, "s390x");
    assert_string_equal(recording_info(recording)->hostname, "board");
    for (int pass = 0; pass < passes; pass++) {
        assert_true(recording_rewind(recording, NULL));
        assert_int_equal(check_pass(plan, recording), plan->samples.count);
        assert_false(recording_progress(recording).salvaged);
    }
    recording_close(recording);
}

static void every_form_and_byte_order_gives_what_was_written(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 25 * COUNT_OF(forms); seed++) {
        for (int big_endian = 0; big_endian < 2; big_endian++) {
            struct writer_options options = forms[seed % COUNT_OF(forms)];
            options.big_endian = big_endian;
            struct plan plan = make_plan(options, seed, 6);
            check_whole(&plan, open_file(writer_finish(plan.writer), (struct recording_options){0}),
                        2);
            free_plan(&plan);
        }
    }
    assert_true(taken_in_bulk > 100);
}

static void records_cross_windows_of_files_and_pipes(void **state)
{
    (void)state;
    for (size_t form = 0; form < 4; form++) {
        struct writer_options options = forms[form];
        options.chunk_size = 50000;
        struct plan plan = make_plan(options, form, 1500);
        struct span bytes = writer_finish(plan.writer);
        check_whole(&plan, open_file(bytes, (struct recording_options){0}), 1);
        check_whole(&plan, open_file(bytes, (struct recording_options){.never_map = true}), 1);
        check_whole(&plan, open_pipe(bytes, (struct recording_options){0}), 1);
        check_whole(&plan, open_pipe(bytes, (struct recording_options){.rewindable = true}), 2);
        while (wait(NULL) > 0)
            continue;
        free_plan(&plan);
    }
}

static size_t samples_within(const struct plan *plan, uint64_t size)
{
    return count_up_to(plan->samples.items, plan->samples.count, end_offset, size);
}

static void a_cut_file_gives_exactly_its_whole_samples(void **state)
{
    (void)state;
    for (unsigned kind = 0; kind < 3; kind++) {
        struct writer_options options = {.big_endian = kind == 1, .unfinished = kind == 2};
        struct plan plan = make_plan(options, kind, 2);
        struct span whole = writer_finish(plan.writer);
        for (size_t size = 0; size < whole.size; size++) {
            struct notes notes = {0};
            struct recording *recording = open_file((struct span){whole.data, size},
                                                    (struct recording_options){.notes = &notes});
            size_t count = 0;
            for (int pass = 0; recording && pass < 2; pass++) {
                assert_true(recording_rewind(recording, NULL));
                count = check_pass(&plan, recording);
                assert_true(recording_progress(recording).salvaged);
                assert_int_equal(notes.lines.count, 1);
            }
            assert_int_equal(count, samples_within(&plan, size));
            recording_close(recording);
            notes_free(&notes);
        }
        free_plan(&plan);
    }
}

static void a_cut_zstd_stream_gives_ever_more_of_the_first_samples(void **state)
{
    (void)state;
    for (size_t form = 2; form <= 3; form++) {
        struct plan plan = make_plan(forms[form], form, 3);
        struct span whole = writer_finish(plan.writer);
        size_t last_count = 0;
        size_t steps = 0;
        for (size_t size = 0; size <= whole.size; size += size + 3 <= whole.size ? 3 : 1) {
            struct recording *recording =
                open_file((struct span){whole.data, size}, (struct recording_options){0});
            size_t count = recording ? check_pass(&plan, recording) : 0;
            assert_true(count >= last_count);
            steps += count > last_count;
            last_count = count;
            recording_close(recording);
        }
        assert_int_equal(last_count, plan.samples.count);
        assert_true(steps >= 3);
        free_plan(&plan);
    }
}

static void a_file_that_shrinks_is_a_failure(void **state)
{
    (void)state;
    struct plan plan = make_plan(forms[0], 1, 5);
    struct span bytes = writer_finish(plan.writer);
    int descriptor = memfd_create("recording", MFD_CLOEXEC);
    assert_true(file_write(descriptor, "memory", bytes.data, bytes.size, NULL));
    struct recording *recording =
        open_descriptor(dup(descriptor), &(struct recording_options){.never_map = true});
    assert_int_equal(ftruncate(descriptor, (off_t)plan.samples.items[1].end_offset), 0);
    struct error error;
    assert_false(recording_skip_rest(recording, &error));
    assert_non_null(strstr(error.message, "shrank"));
    recording_close(recording);
    close(descriptor);
    free_plan(&plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_and_byte_order_gives_what_was_written),
        cmocka_unit_test(records_cross_windows_of_files_and_pipes),
        cmocka_unit_test(a_cut_file_gives_exactly_its_whole_samples),
        cmocka_unit_test(a_cut_zstd_stream_gives_ever_more_of_the_first_samples),
        cmocka_unit_test(a_file_that_shrinks_is_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
