/*
 * The scheduler's events of a recording, one by one, with the threads that they are about. Each
 * depends on those before it and needs no names, so there is no replay and there are no workers.
 */
#pragma once

#include "perfdata/sched.h"
#include "query/filter.h"
#include "replay/lost_times.h"

/* One life of a thread id. The command's own facts follow it: see `thread_size`. */
struct sched_thread {
    int32_t tid;
    int32_t pid;    /* -1 if unknown, as is `parent` */
    int32_t parent; /* its pid */
    uint32_t index; /* in `threads` */
    const char *comm;
    const char *label; /* "comm[tid/pid]", made on demand */
    bool has_recorded_comm;
};

enum { RECENT_THREADS = 1024 };

struct sched_step {
    enum sched_kind kind; /* SCHED_NONE: a LOST record. All wake-ups are SCHED_WAKEUP */
    struct record record;
    struct span raw;
    const struct sched_format *format;
    struct sched_thread *current; /* on the CPU; of a switch, the one that leaves */
    struct sched_thread *subject; /* the one that comes, is woken, has run or is moved */
    bool has_arrival;             /* of a switch: the one before it on its CPU brought `current` */
};

/* Start with the first four members set. */
struct sched_reader {
    struct session *session;
    size_t thread_size;
    bool keeps_space; /* for stacks */
    bool wants_runtimes;
    range_list cpus, times, pids, tids;
    struct lost_times lost;
    ARRAY(struct sched_thread *) threads;

    ARRAY(struct sched_format) formats;
    ARRAY(const struct sched_thread *) on_cpu;
    uint64_t switches, switches_without_arrival;
    struct table by_tid;
    struct sched_thread *recent[RECENT_THREADS]; /* in front of that */
    struct interner names;
    struct arena arena;
    bool has_waking;
    bool in_namespace; /* the ids in records are not those in tracepoints */
    bool has_begun;
};

/* Fails unless the recording has sched_switch. Free the reader in any case. */
bool sched_reader_start(struct sched_reader *reader, const struct filter_options *filter,
                        struct error *error);
/* Fails also if the recording turns out to follow only some threads. */
enum read_result sched_reader_next(struct sched_reader *reader, struct sched_step *step,
                                   struct error *error);
void sched_reader_free(struct sched_reader *reader);

const char *sched_label(struct sched_reader *reader, struct sched_thread *thread);

static inline bool sched_keeps_thread(const struct sched_reader *reader,
                                      const struct sched_thread *thread)
{
    return ranges_hold(&reader->pids, (uint64_t)thread->pid) &&
           ranges_hold(&reader->tids, (uint64_t)thread->tid);
}

static inline char *put_three_digits(char *at, uint32_t value)
{
    at[0] = (char)('0' + value / 100);
    at[1] = (char)('0' + value / 10 % 10);
    at[2] = (char)('0' + value % 10);
    return at + 3;
}

/* Milliseconds with three decimals, and a space. */
static inline void sched_add_milliseconds(struct text *out, uint64_t nanoseconds, int whole_width)
{
    text_add_unsigned(out, nanoseconds / 1000000, whole_width);
    char *at = text_room(out, 5);
    *at = '.';
    *put_three_digits(at + 1, (uint32_t)(nanoseconds % 1000000) / 1000) = ' ';
    out->size += 5;
}

/* Seconds with six decimals. */
static inline void sched_add_time(struct text *out, uint64_t time, int width)
{
    uint32_t microseconds = (uint32_t)(time % 1000000000) / 1000;
    text_add_unsigned(out, time / 1000000000, width - 7);
    char *at = text_room(out, 7);
    *at = '.';
    put_three_digits(put_three_digits(at + 1, microseconds / 1000), microseconds % 1000);
    out->size += 7;
}
