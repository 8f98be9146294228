/* Private to waits.c, which reads the records: how one thread's time is cut into stretches. */
#pragma once

#include "perfdata/sched.h"
#include "replay/derived.h"
#include "replay/lost_times.h"

/* The signs of one switch-out, in the order in which the kernel gives them. */
enum sign { SIGN_NONE, SIGN_TRACEPOINT, SIGN_COUNT, SIGN_RECORD };

/* A thread is UNSEEN while only others speak of it: the recording may not be following it. */
enum thread_phase { UNSEEN, RUNNING, WAITING, GONE };

enum { CPU_LIMIT = 1 << 14 };

struct thread {
    struct stretch now; /* it began at `wait.start` */
    enum thread_phase phase;
    enum sign sign;
    uint64_t ready;     /* when the wait became runnable, or 0 */
    uint64_t first_run; /* while UNSEEN: when another thread switched to it, or 0 */
    uint64_t unsampled; /* time on the CPU that no sample stands for yet */
    uint64_t unsampled_end;
};

struct source {
    bool is_known;
    bool is_clock;
    bool is_measured;
    struct sched_format format;
};

struct waits {
    struct session *session;
    struct filter *filter;
    struct wait_sources has;
    bool is_asked_for;            /* by --event, rather than by the sink */
    ARRAY(struct source) sources; /* by event */
    struct derived_queue queue;
    struct lost_times lost;
    struct arena arena;
    struct table threads;
    struct table by_kernel_tid; /* only `in_namespace` */
    uint64_t first_time;
    uint64_t last_time;
    uint64_t measured, estimated, unended, across_losses, totals;
    ARRAY(uint64_t) last_switches; /* by CPU; only where nothing else says when a thread came */
    bool in_namespace;
    bool is_cpu_wide;
    bool misses_cpus; /* a thread that is on none of the recorded ones may be on another */
    bool is_finished;
};

void thread_begin(struct thread *thread, enum thread_phase phase, uint64_t time);
/* Offsets in --time count from the first sample, which may be yet to come. */
void waits_settle_origin(struct waits *waits);
void thread_add_unsampled(struct waits *waits, struct thread *thread);
/* The record shows that the recording follows this thread, and that it is on a CPU. */
void thread_see_running(struct waits *waits, struct thread *thread, const struct record *record,
                        uint64_t period);
void thread_end_life(struct waits *waits, struct thread *thread, uint64_t time);
void thread_switch_in(struct waits *waits, struct thread *thread, int32_t cpu, uint64_t time);
void thread_switch_out(struct waits *waits, struct thread *thread, const struct record *record,
                       enum sign sign, char letter);
