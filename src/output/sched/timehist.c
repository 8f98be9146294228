/* A line for each time that a thread left the CPU, and sums for each thread. */
#include "output/sched/reader.h"
#include "output/sched/sched.h"
#include "perfdata/side_band.h"
#include "unwind/stack.h"

#include <inttypes.h>
#include <math.h>

enum { USUAL_LABEL_WIDTH = 30, USUAL_DEPTH = 5 };

/* What came before one switch-out. Zero also stands for unknown, as in perf. */
struct turn {
    uint64_t wait;
    uint64_t delay;
    uint64_t run;
};

struct sums {
    uint64_t count;
    uint64_t run, shortest, longest;
    double squares;
    uint64_t sleep, disk, preempted, delay;
    uint64_t migrations;
};

struct thread {
    struct sched_thread identity;
    uint64_t left;  /* when it last left a CPU */
    uint64_t ready; /* when it then became runnable, or 0 */
    char state;     /* in which it left */
    struct sums sums;
};

struct cpu {
    uint64_t switched;
    uint64_t idle_left;
    struct sums idle;
};

struct timehist {
    const struct timehist_options *options;
    struct text *out;
    struct sched_reader reader;
    ARRAY(struct cpu) cpus;
    struct range span;
    uint64_t first_time, last_time;
    int label_width;

    size_t depth;
    struct lookup *lookup;
    struct stack_builder *builder; /* NULL without stacks */
    stack_list stack;
};

static void timehist_free(struct timehist *timehist)
{
    stack_builder_destroy(timehist->builder);
    lookup_destroy(timehist->lookup);
    array_free(&timehist->stack);
    array_free(&timehist->cpus);
    sched_reader_free(&timehist->reader);
}

static void add_heading(const struct timehist *timehist)
{
    bool state = timehist->options->state;
    text_format(timehist->out,
                "           time    cpu  %-30s  wait time  sch delay   run time%s\n"
                "                        %-30s     (msec)     (msec)     (msec)\n"
                "--------------- ------  ------------------------------  ---------  ---------  "
                "---------%s\n",
                "task name", state ? "  state" : "", "[tid/pid]", state ? "  -----" : "");
}

static void start_line(struct timehist *timehist, const struct sched_step *step, uint64_t time)
{
    struct text *out = timehist->out;
    const char *label = sched_label(&timehist->reader, step->current);
    sched_add_time(out, time, 15);
    text_add(out, " [");
    text_add_zero_padded(out, (uint64_t)step->record.cpu, 4);
    text_add(out, "]  ");
    size_t start = out->size;
    text_add_padded(out, label, -timehist->label_width);
    timehist->label_width = (int)(out->size - start);
    text_add_char(out, ' ');
}

static bool is_in_every_stack(const char *name)
{
    return same_string(name, "__schedule") || same_string(name, "schedule") ||
           same_string(name, "preempt_schedule");
}

static void add_stack(struct timehist *timehist, const struct sched_step *step)
{
    struct sample sample;
    if (!sample_parse(&step->record, &sample))
        return;
    struct view view = space_view(timehist->reader.session->space, &step->record);
    stack_build(timehist->builder, &sample, &view, timehist->depth + 2, &timehist->stack);
    const char *before = "   ";
    array_each (entry, &timehist->stack) {
        const struct function *function = entry->frame->function;
        if (function && entry->frame->in_kernel && is_in_every_stack(function->name))
            continue;
        text_add(timehist->out, before);
        text_add(timehist->out, function ? function->name : "[unknown]");
        before = " <- ";
    }
}

static void add_switch_line(struct timehist *timehist, const struct sched_step *step, uint64_t time,
                            struct turn turn, char state)
{
    const struct timehist_options *options = timehist->options;
    struct text *out = timehist->out;
    start_line(timehist, step, time);
    sched_add_milliseconds(out, turn.wait, 6);
    sched_add_milliseconds(out, turn.delay, 6);
    sched_add_milliseconds(out, turn.run, 6);
    if (options->state)
        text_format(out, " %5c ", step->current->tid ? state : 'I');
    size_t start = out->size;
    if (options->next) {
        struct span name = {0};
        if (step->format->next_comm)
            name = tracepoint_value(step->format->next_comm, step->raw).bytes;
        text_add(out, " next: ");
        text_add_printable(out, name.data, name.size);
        text_format(out, "[%" PRId32 "]", step->subject->tid);
    }
    size_t width =
        options->next || options->wakeups ? (size_t)timehist->label_width + 1 + !options->next : 0;
    if (out->size - start < width)
        text_repeat(out, ' ', width - (out->size - start));
    if (timehist->builder && step->current->tid)
        add_stack(timehist, step);
    text_add_char(out, '\n');
}

static void add_turn(struct sums *sums, struct turn turn, char state_before)
{
    sums->shortest = sums->count++ ? MIN(sums->shortest, turn.run) : turn.run;
    sums->longest = MAX(sums->longest, turn.run);
    sums->run += turn.run;
    sums->squares += (double)turn.run * (double)turn.run;
    sums->delay += turn.delay;
    *(state_before == 'R'   ? &sums->preempted
      : state_before == 'D' ? &sums->disk
                            : &sums->sleep) += turn.wait;
}

static struct turn measure_turn(struct timehist *timehist, const struct thread *thread, int32_t cpu,
                                uint64_t came, uint64_t time)
{
    struct lost_times *lost = &timehist->reader.lost;
    if (!came || came > time || lost_between(lost, cpu, came, time))
        return (struct turn){0};
    struct turn turn = {.run = time - came};
    if (thread->left && thread->left <= came && !lost_between(lost, -1, thread->left, came))
        turn.wait = came - thread->left;
    if (thread->ready && thread->ready <= came && !lost_between(lost, -1, thread->ready, came))
        turn.delay = came - thread->ready;
    return turn;
}

static void observe_switch(struct timehist *timehist, const struct sched_step *step)
{
    const struct sched_reader *reader = &timehist->reader;
    struct thread *thread = (struct thread *)step->current;
    struct cpu *cpu = array_at(&timehist->cpus, step->record.cpu);
    struct range span = timehist->span;
    uint64_t now = step->record.time, time = MIN(now, span.last);
    uint64_t came = step->has_arrival ? MAX(cpu->switched, span.first) : 0;
    char state = sched_state(step->format, step->raw);
    /* Each CPU has an idle task of its own, and all have the id 0. */
    struct thread idle = {.left = cpu->idle_left};
    if (now >= span.first && (now <= span.last || (came && came <= span.last))) {
        timehist->first_time = timehist->first_time ? timehist->first_time : time;
        timehist->last_time = time;
        if (sched_keeps_thread(reader, step->current) &&
            ranges_hold(&reader->cpus, (uint64_t)step->record.cpu)) {
            bool is_idle = !step->current->tid;
            struct turn turn =
                measure_turn(timehist, is_idle ? &idle : thread, step->record.cpu, came, time);
            add_turn(is_idle ? &cpu->idle : &thread->sums, turn, thread->state);
            if (!timehist->options->only_summary)
                add_switch_line(timehist, step, time, turn, state);
        }
    }
    if (!step->current->tid)
        cpu->idle_left = now;
    cpu->switched = thread->left = now;
    thread->ready = state == 'R' ? now : 0;
    thread->state = state;
}

static void observe_other(struct timehist *timehist, const struct sched_step *step)
{
    const struct timehist_options *options = timehist->options;
    struct sched_reader *reader = &timehist->reader;
    struct thread *thread = (struct thread *)step->subject;
    uint64_t time = step->record.time;
    bool is_wakeup = step->kind == SCHED_WAKEUP;
    if (is_wakeup && !thread->ready)
        thread->ready = time;
    if (!ranges_hold(&reader->times, time))
        return;
    thread->sums.migrations += !is_wakeup;
    if (options->only_summary || !(is_wakeup ? options->wakeups : options->migrations) ||
        !ranges_hold(&reader->cpus, (uint64_t)step->record.cpu) ||
        !(sched_keeps_thread(reader, step->current) || sched_keeps_thread(reader, step->subject)))
        return;
    struct text *out = timehist->out;
    start_line(timehist, step, time);
    text_repeat(out, ' ', 34);
    text_add(out, is_wakeup ? "awakened: " : "migrated: ");
    text_add(out, sched_label(reader, step->subject));
    if (!is_wakeup)
        text_format(out, " cpu %" PRId64 " => %" PRId64,
                    sched_number(step->format->from_cpu, step->raw),
                    sched_number(step->format->to_cpu, step->raw));
    text_add_char(out, '\n');
}

static void observe(struct timehist *timehist, const struct sched_step *step)
{
    uint64_t lost;
    if (timehist->reader.times.count)
        timehist->span = timehist->reader.times.items[0];
    if (step->kind == SCHED_SWITCH) {
        observe_switch(timehist, step);
    } else if (step->kind == SCHED_WAKEUP || step->kind == SCHED_MIGRATE) {
        observe_other(timehist, step);
    } else if (!step->kind && lost_parse(&step->record, &lost)) {
        sched_add_time(timehist->out, step->record.time, 15);
        text_format(timehist->out, " lost %" PRIu64 " events on cpu %" PRId32 "\n", lost,
                    step->record.cpu);
    }
}

/* As in perf: the standard error of the mean, as a share of it. */
static double spread(const struct sums *sums)
{
    double count = (double)sums->count, mean = (double)sums->run / count;
    if (sums->count < 2 || !sums->run)
        return 0;
    return 100 * sqrt(MAX(sums->squares - count * mean * mean, 0) / (count - 1) / count) / mean;
}

static void add_thread_sums(struct timehist *timehist, struct thread *thread)
{
    struct text *out = timehist->out;
    const struct sums *sums = &thread->sums;
    bool state = timehist->options->state;
    text_format(out, "%*s   %5" PRId32 "  %9" PRIu64 " ", timehist->label_width,
                sched_label(&timehist->reader, &thread->identity), thread->identity.parent,
                sums->count);
    sched_add_milliseconds(out, sums->run, 8);
    sched_add_milliseconds(out, state ? sums->sleep : sums->shortest, 6);
    text_add_char(out, ' ');
    sched_add_milliseconds(out, state ? sums->disk : sums->run / sums->count, 6);
    text_add_char(out, ' ');
    sched_add_milliseconds(out, state ? sums->preempted : sums->longest, 6);
    text_add_char(out, ' ');
    if (state)
        sched_add_milliseconds(out, sums->delay, 6);
    else
        text_format(out, " %5.2f   %5" PRIu64, spread(sums), sums->migrations);
    text_add_char(out, '\n');
}

static void add_totals(struct timehist *timehist, size_t threads, struct sums all)
{
    struct text *out = timehist->out;
    uint64_t length = timehist->last_time - timehist->first_time;
    text_add(out, "\nIdle stats:\n");
    array_each (cpu, &timehist->cpus) {
        size_t number = (size_t)(cpu - timehist->cpus.items);
        if (!ranges_hold(&timehist->reader.cpus, number))
            continue;
        if (!cpu->switched) {
            text_format(out, "    CPU %2zu made no switch\n", number);
            continue;
        }
        all.count += cpu->idle.count;
        text_format(out, "    CPU %2zu idle for ", number);
        sched_add_milliseconds(out, cpu->idle.run, 6);
        text_format(out, " msec  (%6.2f%%)\n",
                    100.0 * (double)cpu->idle.run / (double)MAX(length, 1));
    }
    text_format(
        out,
        "\n    Total number of unique tasks: %zu\nTotal number of context switches: %" PRIu64
        "\n           Total run time (msec): ",
        threads, all.count);
    sched_add_milliseconds(out, all.run, 2);
    text_add(out, "\n    Total scheduling time (msec): ");
    sched_add_milliseconds(out, length, 2);
    text_format(out, " (x %zu)\n", timehist->cpus.count);
}

static int compare_threads(const void *a, const void *b)
{
    const struct sched_thread *x = *(struct sched_thread *const *)a;
    const struct sched_thread *y = *(struct sched_thread *const *)b;
    return x->tid != y->tid ? ORDER(x->tid, y->tid) : ORDER(x->index, y->index);
}

static void add_summary(struct timehist *timehist)
{
    struct text *out = timehist->out;
    struct sched_reader *reader = &timehist->reader;
    bool state = timehist->options->state;
    text_format(out,
                "\n%s summary\n%*s  parent   sched-in     run-time%s\n"
                "%*s            (count)       (msec)     (msec)      (msec)      (msec)       %s\n",
                state ? "Wait-time" : "Runtime", timehist->label_width, "comm",
                state ? "      sleep      iowait     preempt       delay"
                      : "    min-run     avg-run     max-run  stddev  migrations",
                timehist->label_width, "", state ? "(msec)" : "%");
    text_repeat(out, '-', 117);
    text_add_char(out, '\n');
    array_sort(&reader->threads, compare_threads);
    size_t threads = 0;
    struct sums all = {0};
    array_each (identity, &reader->threads) {
        struct thread *thread = (struct thread *)*identity;
        if (!thread->sums.count)
            continue;
        add_thread_sums(timehist, thread);
        threads++;
        all.count += thread->sums.count;
        all.run += thread->sums.run;
    }
    if (!reader->pids.count && !reader->tids.count)
        add_totals(timehist, threads, all);
}

static bool switches_have_stacks(const struct recording *recording)
{
    for (size_t i = 0; i < recording_event_count(recording); i++)
        if (sched_kind_of(recording_event(recording, i)) == SCHED_SWITCH)
            return event_has_stacks(recording_event(recording, i));
    return false;
}

bool render_sched_timehist(struct text_writer *writer, struct session *session,
                           const struct timehist_options *options,
                           const struct replay_options *replay, struct error *error)
{
    bool has_stacks =
        !options->no_stacks && !options->only_summary && switches_have_stacks(session->recording);
    AUTO(timehist_free)
    struct timehist timehist = {options,
                                &writer->text,
                                {session, sizeof(struct thread), has_stacks},
                                .span = {0, UINT64_MAX},
                                .label_width = USUAL_LABEL_WIDTH,
                                .depth = replay->max_stack ? replay->max_stack : USUAL_DEPTH};
    if (!sched_reader_start(&timehist.reader, &replay->filter, error))
        return false;
    if (has_stacks) {
        timehist.lookup = lookup_create(session->resolver);
        timehist.lookup->strays_alike = true;
        timehist.builder = stack_builder_create(session->unwind_tables, timehist.lookup);
    }
    if (!options->only_summary)
        add_heading(&timehist);
    struct sched_step step = {0};
    enum read_result result;
    while ((result = sched_reader_next(&timehist.reader, &step, error)) == READ_RECORD) {
        observe(&timehist, &step);
        if (!text_writer_flush_if_full(writer, error))
            return false;
    }
    if (result == READ_FAILED)
        return false;
    if (options->only_summary || options->with_summary)
        add_summary(&timehist);
    return true;
}
