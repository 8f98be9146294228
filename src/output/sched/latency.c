/* How long each thread was runnable before it ran. */
#include "base/lines.h"
#include "output/sched/reader.h"
#include "output/sched/sched.h"

#include <inttypes.h>

enum key { KEY_AVERAGE, KEY_LONGEST, KEY_COUNT, KEY_RUNTIME, KEY_TID, KEY_LIMIT };

struct delays {
    uint64_t count;
    uint64_t total;
    uint64_t longest;
    uint64_t longest_end;
    uint64_t runtime;
};

struct thread {
    struct sched_thread identity;
    enum { UNSEEN, ASLEEP, RUNNABLE, RUNNING } phase;
    uint64_t ready;
    struct delays delays;
};

struct row {
    uint64_t order[KEY_LIMIT];
    const struct sched_thread *first;
    unsigned threads;
    struct delays delays;
};

typedef ARRAY(struct row) row_list;

static void add_delays(struct delays *sum, struct delays more)
{
    sum->count += more.count;
    sum->total += more.total;
    sum->runtime += more.runtime;
    if (more.longest > sum->longest) {
        sum->longest = more.longest;
        sum->longest_end = more.longest_end;
    }
}

static void observe(struct sched_reader *reader, const struct sched_step *step)
{
    struct thread *thread = (struct thread *)step->subject;
    uint64_t time = step->record.time;
    bool counts =
        ranges_hold(&reader->times, time) && ranges_hold(&reader->cpus, (uint64_t)step->record.cpu);
    if (step->kind == SCHED_RUNTIME) {
        int64_t runtime = sched_number(step->format->runtime, step->raw);
        thread->delays.runtime += counts && runtime > 0 ? (uint64_t)runtime : 0;
        thread->phase = thread->phase == UNSEEN ? RUNNING : thread->phase;
    } else if (step->kind == SCHED_WAKEUP && thread->phase <= ASLEEP) {
        thread->phase = RUNNABLE;
        thread->ready = time;
    } else if (step->kind == SCHED_SWITCH) {
        struct thread *leaving = (struct thread *)step->current;
        leaving->phase = sched_state(step->format, step->raw) == 'R' ? RUNNABLE : ASLEEP;
        leaving->ready = time;
        /* As in perf, a thread that was waiting before the recording counts, with no delay. */
        uint64_t ready = thread->phase == UNSEEN ? time : MIN(thread->ready, time);
        if (counts && (thread->phase == UNSEEN || thread->phase == RUNNABLE) &&
            !lost_between(&reader->lost, -1, ready, time))
            add_delays(&thread->delays, (struct delays){1, time - ready, time - ready, time});
        thread->phase = RUNNING;
    }
}

static bool parse_keys(const string_list *names, enum key *keys, struct error *error)
{
    static const char *const known[KEY_LIMIT] = {"avg", "max", "switch", "runtime", "pid"};
    size_t count = 0;
    unsigned used = 0;
    for (size_t i = 0; i < names->count + KEY_LIMIT; i++) {
        const char *name = i < names->count ? names->items[i] : known[i - names->count];
        int key = INDEX_OF(known, name);
        if (key < 0)
            return usage_failure(
                error, "--sort: there is no key '%s'; the keys are avg, max, switch, runtime, pid",
                name);
        if (!(used >> key & 1))
            keys[count++] = (enum key)key;
        used |= 1U << key;
    }
    return true;
}

static int compare_rows(const void *a, const void *b)
{
    const struct row *x = a, *y = b;
    for (size_t i = 0; i < KEY_LIMIT; i++)
        if (x->order[i] != y->order[i])
            return ORDER(y->order[i], x->order[i]);
    return ORDER(x->first->index, y->first->index);
}

static row_list list_rows(const struct sched_reader *reader, bool by_thread, const enum key *keys)
{
    row_list rows = {0};
    AUTO_ARRAY ARRAY(size_t) row_of_name = {0};
    array_each (identity, &reader->threads) {
        const struct thread *thread = (const struct thread *)*identity;
        if (thread->phase == UNSEEN || !(*identity)->tid || !(*identity)->comm ||
            !sched_keeps_thread(reader, *identity))
            continue;
        size_t *number = array_at(&row_of_name, interned_id((*identity)->comm));
        if (by_thread || !*number) {
            array_push(&rows, (struct row){.first = *identity});
            *number = rows.count;
        }
        struct row *row = array_at(&rows, *number - 1);
        row->threads++;
        add_delays(&row->delays, thread->delays);
    }
    array_each (row, &rows) {
        const struct delays *delays = &row->delays;
        uint64_t values[KEY_LIMIT] = {delays->total / MAX(delays->count, 1), delays->longest,
                                      delays->count, delays->runtime, (uint64_t)row->first->tid};
        for (size_t i = 0; i < KEY_LIMIT; i++)
            row->order[i] = values[keys[i]];
    }
    array_sort(&rows, compare_rows);
    return rows;
}

static double milliseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e6;
}

static void add_row(struct text *out, const struct row *row)
{
    const struct delays *delays = &row->delays;
    AUTO_FREE char *name = row->threads > 1
                               ? memory_format("%s:(%u)", row->first->comm, row->threads)
                               : memory_format("%s:%" PRId32, row->first->comm, row->first->tid);
    text_format(out, "  %-21s |%11.3f ms |%9" PRIu64 " | avg:%8.3f ms | max:%8.3f ms | max start: ",
                name, milliseconds(delays->runtime), delays->count,
                milliseconds(delays->total / delays->count), milliseconds(delays->longest));
    sched_add_time(out, delays->longest_end - delays->longest, 12);
    text_add(out, " s | max end: ");
    sched_add_time(out, delays->longest_end, 12);
    text_add(out, " s\n");
}

static void add_rule(struct text *out, size_t width)
{
    text_add_char(out, ' ');
    text_repeat(out, '-', width);
    text_add_char(out, '\n');
}

static void add_table(struct text *out, const row_list *rows)
{
    text_add_char(out, '\n');
    add_rule(out, 139);
    text_add(out, "  Task                  |   Runtime ms  | Switches | Avg delay ms    "
                  "| Max delay ms    | Max delay start           | Max delay end          |\n");
    add_rule(out, 139);
    struct delays all = {0};
    array_each (row, rows) {
        if (!row->delays.count)
            continue;
        add_row(out, row);
        add_delays(&all, row->delays);
    }
    add_rule(out, 113);
    text_format(out, "  TOTAL:                |%11.3f ms |%9" PRIu64 " |\n",
                milliseconds(all.runtime), all.count);
    add_rule(out, 51);
    text_add_char(out, '\n');
}

bool render_sched_latency(struct text *out, struct session *session,
                          const struct latency_options *options,
                          const struct replay_options *replay, struct error *error)
{
    enum key keys[KEY_LIMIT] = {0};
    AUTO(sched_reader_free)
    struct sched_reader reader = {session, sizeof(struct thread), .wants_runtimes = true};
    if (!parse_keys(&options->sort, keys, error) ||
        !sched_reader_start(&reader, &replay->filter, error))
        return false;
    struct sched_step step = {0};
    enum read_result result;
    while ((result = sched_reader_next(&reader, &step, error)) == READ_RECORD)
        if (step.kind)
            observe(&reader, &step);
    if (result == READ_FAILED)
        return false;
    AUTO_ARRAY row_list rows = list_rows(&reader, options->by_thread, keys);
    add_table(out, &rows);
    return true;
}
