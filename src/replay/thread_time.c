#include "replay/thread_time.h"

#include "unwind/stack.h"

void thread_begin(struct thread *thread, enum thread_phase phase, uint64_t time)
{
    kept_sample_release(thread->now.stack);
    kept_sample_release(thread->now.waker);
    thread->now.stack = thread->now.waker = NULL;
    thread->now.wait = (struct wait){time};
    thread->phase = phase;
    thread->sign = SIGN_NONE;
    thread->ready = thread->first_run = 0;
}

void waits_settle_origin(struct waits *waits)
{
    struct filter *filter = waits->filter;
    uint64_t recorded = waits->session->info->first_sample_time;
    if (!filter->first_time)
        ranges_set_origin(&filter->times,
                          filter->first_time = recorded ? recorded : waits->first_time);
}

static void end_as_unknown(struct waits *waits, struct thread *thread, uint64_t time)
{
    thread_begin(thread, WAITING, thread->now.wait.start);
    thread->now.wait.end = MAX(time, thread->now.wait.start);
    waits_settle_origin(waits);
    derived_add_wait(&waits->queue, &thread->now);
    thread_begin(thread, RUNNING, thread->now.wait.end);
}

static void end_wait(struct waits *waits, struct thread *thread, uint64_t time)
{
    struct wait *wait = &thread->now.wait;
    wait->end = MAX(time, wait->start);
    if (waits->misses_cpus || lost_between(&waits->lost, -1, wait->start, wait->end)) {
        waits->across_losses += !waits->misses_cpus;
        end_as_unknown(waits, thread, time);
        return;
    }
    if (thread->ready && thread->ready < wait->end)
        wait->runnable = wait->end - MAX(thread->ready, wait->start);
    waits_settle_origin(waits);
    derived_add_wait(&waits->queue, &thread->now);
    thread_begin(thread, RUNNING, wait->end);
}

/* A running thread can have left unnoticed only where its own CPU lost records. */
static void run_until(struct waits *waits, struct thread *thread, uint64_t time)
{
    uint64_t start = thread->now.wait.start;
    if (time <= start)
        return;
    if (lost_between(&waits->lost, thread->now.cpu, start, time)) {
        waits->across_losses++;
        end_as_unknown(waits, thread, time);
        return;
    }
    waits_settle_origin(waits);
    thread->unsampled += derived_kept_length(&waits->queue, start, time, &thread->unsampled_end);
    thread->now.wait.start = time;
}

void thread_add_unsampled(struct waits *waits, struct thread *thread)
{
    const struct stretch *now = &thread->now;
    struct stretch rest = {now->pid, now->tid, now->cpu, {.end = thread->unsampled_end}};
    derived_add_running(&waits->queue, &rest, thread->unsampled);
    thread->unsampled = 0;
}

/* No record said when the thread came back. By `time` it had run for `period`, if that is given. */
static void end_unannounced_wait(struct waits *waits, struct thread *thread, uint64_t time,
                                 uint64_t period)
{
    bool was_woken = thread->ready && thread->now.wait.state != WAIT_PREEMPTED;
    if (lost_between(&waits->lost, -1, thread->now.wait.start, time)) {
        end_wait(waits, thread, time);
    } else if (waits->has.clock) {
        uint64_t run = period - MIN(period, thread->unsampled);
        waits->estimated += thread->sign != SIGN_NONE;
        end_wait(waits, thread, MAX(time - MIN(time, run), thread->ready));
    } else if (was_woken) {
        waits->estimated++;
        end_wait(waits, thread, thread->ready);
    } else {
        waits->unended++;
        end_as_unknown(waits, thread, time);
    }
}

void thread_see_running(struct waits *waits, struct thread *thread, const struct record *record,
                        uint64_t period)
{
    thread->now.pid = record->pid;
    bool has_cpu = record->cpu >= 0 && (size_t)record->cpu < waits->last_switches.count;
    uint64_t came = has_cpu ? waits->last_switches.items[record->cpu] : 0;
    if (thread->phase != RUNNING && came > thread->now.wait.start)
        thread_switch_in(waits, thread, record->cpu, came);
    if (thread->phase == UNSEEN) {
        thread->now.cpu = record->cpu;
        bool is_new = thread->now.wait.state == WAIT_NEW;
        if (thread->first_run)
            end_wait(waits, thread, thread->first_run);
        else if (!is_new && (waits->has.switch_records || !(waits->has.clock || thread->ready)))
            thread_begin(thread, RUNNING, thread->now.wait.start);
    }
    if (thread->phase != RUNNING)
        end_unannounced_wait(waits, thread, record->time, period);
    run_until(waits, thread, record->time);
    thread->now.cpu = record->cpu;
}

void thread_end_life(struct waits *waits, struct thread *thread, uint64_t time)
{
    if (thread->phase == WAITING)
        end_wait(waits, thread, time);
    else if (thread->phase == RUNNING)
        run_until(waits, thread, time);
    thread_add_unsampled(waits, thread);
    thread_begin(thread, GONE, time);
}

void thread_switch_in(struct waits *waits, struct thread *thread, int32_t cpu, uint64_t time)
{
    if (thread->phase == GONE)
        return;
    if (thread->phase == RUNNING) {
        run_until(waits, thread, time);
    } else {
        waits->measured++;
        if (thread->phase == UNSEEN)
            thread->now.cpu = cpu;
        end_wait(waits, thread, time);
    }
    thread->now.cpu = cpu;
}

static enum wait_state state_of_letter(char letter)
{
    switch (letter) {
    case '?':
        return WAIT_UNKNOWN;
    case 'R':
        return WAIT_PREEMPTED;
    case 'D':
        return WAIT_DISK;
    case 'T':
    case 't':
        return WAIT_STOPPED;
    default:
        return WAIT_SLEEPING;
    }
}

void thread_switch_out(struct waits *waits, struct thread *thread, const struct record *record,
                       enum sign sign, char letter)
{
    if (thread->phase == GONE)
        return;
    /* Two events that both ask for switch records get one each. */
    bool is_same_switch = thread->phase == WAITING &&
                          (sign > thread->sign || sign == SIGN_RECORD) &&
                          !lost_between(&waits->lost, -1, thread->now.wait.start, record->time);
    if (!is_same_switch) {
        thread_see_running(waits, thread, record, 0);
        if (letter == 'X' || letter == 'Z') {
            thread_end_life(waits, thread, record->time);
            return;
        }
        if (!waits->has.clock)
            thread_add_unsampled(waits, thread);
        thread_begin(thread, WAITING, MAX(record->time, thread->now.wait.start));
    }
    thread->sign = sign;
    struct stretch *now = &thread->now;
    if (now->wait.state == WAIT_UNKNOWN)
        now->wait.state = state_of_letter(letter);
    if (now->wait.state == WAIT_PREEMPTED)
        thread->ready = now->wait.start;
    if (sign != SIGN_RECORD &&
        !(now->stack && event_has_stacks(now->stack->as_waker.record.event))) {
        struct kept_sample *kept = kept_sample_create(record);
        kept_sample_release(now->stack);
        now->stack = kept;
    }
}
