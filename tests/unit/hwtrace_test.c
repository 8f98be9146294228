/* The parts of the trace core that need no recording. */
#include "analysis/calls/tracker.h"
#include "hwtrace/intel_pt/streams.h"
#include "hwtrace/synthesis.h"
#include "unit.h"

static struct itrace parsed(const char *text, const char *defaults)
{
    struct itrace itrace;
    struct error error;
    assert_true(itrace_parse(text, defaults, &itrace, &error));
    return itrace;
}

static void test_periods(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t period;
        enum period_unit unit;
    } cases[] = {
        {"i", 100000, PERIOD_NANOSECONDS}, {"i3us", 3000, PERIOD_NANOSECONDS},
        {"i7i", 7, PERIOD_INSTRUCTIONS},   {"i9t", 9, PERIOD_TICKS},
        {"i0ns", 1, PERIOD_INSTRUCTIONS},  {"i5iy", 5, PERIOD_INSTRUCTIONS},
        {"g", 100000, PERIOD_NANOSECONDS},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parsed(cases[i].text, "b").period, cases[i].period);
        assert_int_equal(parsed(cases[i].text, "b").unit, cases[i].unit);
    }
}

static void test_defaults_apply_only_without_a_kind_of_sample(void **state)
{
    (void)state;
    struct itrace itrace = parsed("Zs4", "b");
    assert_true(itrace.is_default && itrace.branches && itrace_has(&itrace, 'w'));
    assert_int_equal(itrace.skipped, 4);
    itrace = parsed("w", "b");
    assert_false(itrace.branches || itrace_has(&itrace, 'p'));
    itrace = parsed("G8", "b");
    assert_false(itrace.branches || itrace.chain_length);
    assert_int_equal(itrace.added_chain_length, 8);
}

static void test_bad_letters(void **state)
{
    (void)state;
    static const char *const bad[] = {"j", "s", "g0", "l1025", "e+x", "e+", "i99999999999999999ms"};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(itrace_parse(bad[i], "b", &(struct itrace){0}, &error));
}

static void test_a_barrier_hides_callers_until_they_return(void **state)
{
    (void)state;
    struct call_stack stack = {0};
    uint64_t chain[8];
    call_stack_push(&stack, 0x100, MODE_USER, false);
    call_stack_push(&stack, 0x200, MODE_USER, false);
    call_stack_resume(&stack, 0x999);
    assert_int_equal(call_stack_chain(&stack, 0x999, MODE_USER, 4, chain), 2);
    assert_int_equal(call_stack_height(&stack), 3);
    assert_true(call_stack_return(&stack, 0x200));
    assert_int_equal(call_stack_chain(&stack, 0x200, MODE_USER, 4, chain), 3);
    assert_int_equal(chain[2], 0x100);
    array_free(&stack.frames);
}

static void test_endless_recursion_keeps_its_height_in_bounded_memory(void **state)
{
    (void)state;
    struct call_stack stack = {0};
    for (int i = 0; i < 100000; i++)
        call_stack_push(&stack, 0x100, MODE_USER, false);
    assert_int_equal(call_stack_height(&stack), 100000);
    assert_in_range(stack.frames.count, 2048, 4096);
    array_free(&stack.frames);
}

static void test_a_whole_sample_carries_what_it_points_to(void **state)
{
    (void)state;
    uint64_t chain[] = {1, 2}, room[128];
    uint8_t raw[] = {7, 8, 9};
    struct sample loaded, sample = {.weight = 5, .callchain = words_of(chain, 2), .raw = {raw, 3}};
    assert_in_range(whole_sample_size(&sample), sizeof sample, sizeof room);
    whole_sample_store(&sample, room);
    chain[1] = raw[2] = 0;
    whole_sample_load(room, &loaded);
    assert_int_equal(loaded.weight, 5);
    assert_int_equal(word_at(loaded.callchain, 1), 2);
    assert_int_equal(loaded.raw.data[2], 9);
}

static void test_a_psb_after_bytes_that_look_like_its_start(void **state)
{
    (void)state;
    uint8_t bytes[24] = {0x2d};
    for (size_t i = 1; i < 19; i++)
        bytes[i] = i % 2 ? 0x02 : 0x82;
    assert_int_equal(find_psb((struct span){bytes, sizeof bytes}, 0), 3);
    assert_int_equal(find_psb((struct span){bytes, sizeof bytes}, 4), sizeof bytes);
}

/* Runs steps through a synthesis that has no recording, and keeps its samples. */
struct bench {
    struct trace_hardware hardware;
    struct plan plan;
    struct synthesis synthesis;
    struct lane_state lane;
    ARRAY(struct sample) samples;
};

static void take(struct bench *bench, const char *letters, const struct step *steps, size_t count)
{
    static const struct task task = {1, 1, "demo"};
    static const struct event branches, instructions;
    struct synthesis *synthesis = &bench->synthesis;
    bench->hardware.has_clock = true;
    bench->plan.hardware = &bench->hardware;
    *synthesis = (struct synthesis){&bench->plan, parsed(letters, ""), &branches, &instructions};
    synthesis_start(synthesis);
    struct flow_context context = {.view.task = &task, .tid = 1};
    struct flow_block block = {.contexts = {&context, 1}};
    synthesis_step(synthesis, &bench->lane, &block, &(struct step){.kind = STEP_CONTEXT});
    for (size_t done = 0; done < count;) {
        outbox_restart(&synthesis->outbox, RECORDS_PER_STEP, synthesis->record_limit);
        if (steps[done].kind == STEP_RUN)
            done += runs_take(synthesis, &bench->lane, steps + done, count - done);
        else
            synthesis_step(synthesis, &bench->lane, &block, &steps[done++]);
        for (size_t i = 0; i < synthesis->outbox.count; i++) {
            struct sample sample = {0};
            trace_sample_parse(&synthesis->outbox.entries[i].record, &sample);
            array_push(&bench->samples, sample);
        }
    }
    synthesis_stop(synthesis);
}

static struct step run(uint64_t start, uint8_t count, unsigned flow, uint64_t target)
{
    return (struct step){.value = start,
                         .target = target,
                         .flow = (uint16_t)(flow | FLOW_BRANCH),
                         .kind = STEP_RUN,
                         .run_size = count,
                         .run_count = count,
                         .taken = true,
                         .last_size = 1};
}

static void test_the_period_runs_on_through_a_full_outbox(void **state)
{
    (void)state;
    struct step steps[600];
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        steps[i] = run(0x1000 + 16 * i, 5, 0, 0x1010 + 16 * i);
    struct bench bench = {0};
    take(&bench, "i15is2", steps, COUNT_OF(steps));
    assert_int_equal(bench.samples.count, 198);
    for (size_t i = 0; i < bench.samples.count; i++) {
        assert_int_equal(bench.samples.items[i].ip, steps[3 * (i + 2) + 2].value + 4);
        assert_int_equal(bench.samples.items[i].period, 15);
    }
    array_free(&bench.samples);
}

static void test_a_retpoline_leaves_the_stack_as_a_call_would(void **state)
{
    (void)state;
    const struct step steps[] = {
        run(0x1000, 5, FLOW_CALL, 0x2000), run(0x2000, 5, FLOW_CALL, 0x200c),
        run(0x200c, 5, FLOW_RETURN, 0x3000), run(0x3000, 1, FLOW_RETURN, 0x1005)};
    static const uint32_t heights[] = {1, 2, 1, 0};
    struct bench bench = {0};
    take(&bench, "b", steps, COUNT_OF(steps));
    assert_int_equal(bench.samples.count, COUNT_OF(heights));
    for (size_t i = 0; i < MIN(bench.samples.count, COUNT_OF(heights)); i++)
        assert_int_equal(bench.samples.items[i].stack_height, heights[i]);
    array_free(&bench.samples);
}

static bool describe_call(void *context, const struct call *call, struct error *error)
{
    (void)error;
    text_format(context, "%s %d-%d%s;", call->frame->function->name, (int)call->start,
                (int)call->end, call->was_entered && call->has_returned ? "" : " partial");
    return true;
}

static void test_tail_calls_early_callers_and_lost_trace(void **state)
{
    (void)state;
    static const struct function functions[] = {{.name = "a", .raw_name = "a"},
                                                {.name = "b", .raw_name = "b"},
                                                {.name = "c", .raw_name = "c"}};
    static const struct frame in_a = {.function = &functions[0], .address = 4},
                              at_b = {.function = &functions[1]},
                              at_c = {.function = &functions[2]},
                              in_c = {.function = &functions[2], .address = 4};
    const struct traced_branch branches[] = {
        {10, "", NULL, &in_c, .flow = FLOW_TRACE_BEGIN},
        {20, "", &in_c, &in_a, .flow = FLOW_RETURN},
        {30, "", &in_a, &at_b, .flow = FLOW_CALL, .height = 1},
        {40, "", &at_b, &at_c, .height = 1},
        {50, "", &in_c, &in_a, .flow = FLOW_RETURN},
        {60, "", &in_a, &at_b, .flow = FLOW_CALL, .height = 1},
        {90, "", NULL, &in_c, .flow = FLOW_TRACE_BEGIN},
    };
    AUTO_TEXT struct text seen = {0};
    struct call_tracker tracker = {{describe_call, &seen}, true};
    for (size_t i = 0; i < COUNT_OF(branches); i++)
        call_tracker_take(&tracker, &branches[i]);
    call_tracker_finish(&tracker);
    call_tracker_free(&tracker);
    assert_string_equal(text_string(&seen), "c 10-20 partial;b 30-40;c 40-50;b 60-60 partial;"
                                            "a 10-60 partial;c 90-90 partial;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_periods),
        cmocka_unit_test(test_defaults_apply_only_without_a_kind_of_sample),
        cmocka_unit_test(test_bad_letters),
        cmocka_unit_test(test_a_barrier_hides_callers_until_they_return),
        cmocka_unit_test(test_endless_recursion_keeps_its_height_in_bounded_memory),
        cmocka_unit_test(test_a_whole_sample_carries_what_it_points_to),
        cmocka_unit_test(test_a_psb_after_bytes_that_look_like_its_start),
        cmocka_unit_test(test_the_period_runs_on_through_a_full_outbox),
        cmocka_unit_test(test_a_retpoline_leaves_the_stack_as_a_call_would),
        cmocka_unit_test(test_tail_calls_early_callers_and_lost_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
