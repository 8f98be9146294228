#include "output/sched/reader.h"

#include "base/lines.h"
#include "perfdata/side_band.h"

#include <inttypes.h>

enum { CPU_LIMIT = 1 << 14 };

bool sched_reader_start(struct sched_reader *reader, const struct filter_options *filter,
                        struct error *error)
{
    struct session *session = reader->lost.session = reader->session;
    uint64_t needed = SAMPLE_TIME | SAMPLE_CPU;
    bool has_switches = false;
    for (size_t i = 0; i < recording_event_count(session->recording); i++) {
        const struct event *event = recording_event(session->recording, i);
        struct sched_format format = sched_format_of(event);
        if (!format.tid || (event->attr.sample_type & needed) != needed ||
            (format.kind == SCHED_SWITCH && has_switches) ||
            (format.kind == SCHED_RUNTIME && !reader->wants_runtimes))
            format.kind = SCHED_NONE;
        array_push(&reader->formats, format);
        has_switches |= format.kind == SCHED_SWITCH;
        reader->has_waking |= format.kind == SCHED_WAKING;
    }
    if (!has_switches)
        return failure(error,
                       "%s has no samples of sched:sched_switch with their fields; record with: "
                       "perf sched record -- COMMAND",
                       session->info->path);
    if (!ranges_parse_numbers(&reader->cpus, &filter->cpus, "--cpu", error) ||
        !ranges_parse_numbers(&reader->pids, &filter->pids, "--pid", error) ||
        !ranges_parse_numbers(&reader->tids, &filter->tids, "--tid", error) ||
        (filter->time && !ranges_parse_times(&reader->times, filter->time, session->info, error)))
        return false;
    if (reader->times.count > 1)
        return usage_failure(error, "--time %s: sched takes one span", filter->time);
    if (!session_rewind(session, error))
        return false;
    space_begin_era(session->space);
    return true;
}

static void note_missing_switches(const struct sched_reader *reader)
{
    struct session *session = reader->session;
    if (is_worth_a_warning(reader->switches_without_arrival, reader->switches))
        notes_add(&session->notes,
                  "%s lacks the switch before %" PRIu64 " of its %" PRIu64
                  " switches, so their times are unknown, and count as 0",
                  session->info->path, reader->switches_without_arrival, reader->switches);
}

void sched_reader_free(struct sched_reader *reader)
{
    array_free(&reader->cpus);
    array_free(&reader->times);
    array_free(&reader->pids);
    array_free(&reader->tids);
    lost_times_free(&reader->lost);
    array_free(&reader->threads);
    array_free(&reader->formats);
    array_free(&reader->on_cpu);
    table_free(&reader->by_tid);
    interner_free(&reader->names);
    arena_free(&reader->arena);
}

static struct sched_thread *add_thread(struct sched_reader *reader, int32_t tid)
{
    struct sched_thread *thread = arena_new(&reader->arena, 1, reader->thread_size);
    *thread = (struct sched_thread){tid, tid ? -1 : 0, -1, (uint32_t)reader->threads.count};
    array_push(&reader->threads, thread);
    table_put(&reader->by_tid, (uint32_t)tid, thread);
    return reader->recent[(uint32_t)tid % RECENT_THREADS] = thread;
}

static inline struct sched_thread *thread_of(struct sched_reader *reader, int32_t tid)
{
    struct sched_thread **recent = &reader->recent[(uint32_t)tid % RECENT_THREADS];
    if (!*recent || (*recent)->tid != tid)
        *recent = table_get(&reader->by_tid, (uint32_t)tid);
    return *recent ? *recent : add_thread(reader, tid);
}

static void set_comm(struct sched_reader *reader, struct sched_thread *thread, struct span name)
{
    if (thread->comm && span_is(name, thread->comm))
        return;
    AUTO_TEXT struct text shown = {0};
    text_add_printable(&shown, name.data, name.size);
    thread->comm = intern_string(&reader->names, text_string(&shown));
    thread->label = NULL;
}

static void set_pid(struct sched_thread *thread, int32_t pid)
{
    if (thread->pid != pid)
        thread->label = NULL;
    thread->pid = pid;
}

const char *sched_label(struct sched_reader *reader, struct sched_thread *thread)
{
    if (thread->label)
        return thread->label;
    AUTO_TEXT struct text label = {0};
    if (!thread->tid)
        text_add(&label, "<idle>");
    else if (thread->comm)
        text_format(&label, "%s[%" PRId32, thread->comm, thread->tid);
    else
        text_format(&label, ":%" PRId32 "[%" PRId32, thread->tid, thread->tid);
    if (thread->tid && thread->pid > 0 && thread->pid != thread->tid)
        text_format(&label, "/%" PRId32, thread->pid);
    text_add(&label, thread->tid ? "]" : "");
    return thread->label = intern_string(&reader->names, text_string(&label));
}

/* As in perf, a record's name goes first: that of a kworker says what it works on. */
static void observe_task(struct sched_reader *reader, const struct record *record)
{
    struct comm_record comm;
    struct task_record fork;
    if (record->type == RECORD_COMM && comm_parse(record, &comm)) {
        struct sched_thread *thread = thread_of(reader, comm.tid);
        set_comm(reader, thread, comm.name);
        set_pid(thread, comm.pid);
        thread->has_recorded_comm = true;
    } else if (record->type == RECORD_FORK && task_parse(record, &fork)) {
        const struct sched_thread *parent = thread_of(reader, fork.parent_tid);
        struct sched_thread *child =
            record->time ? add_thread(reader, fork.tid) : thread_of(reader, fork.tid);
        set_pid(child, fork.pid);
        child->parent = fork.parent_pid;
        if (record->time) {
            child->comm = parent->comm;
            child->has_recorded_comm = parent->has_recorded_comm;
        }
    }
}

static inline struct sched_thread *thread_in(struct sched_reader *reader, struct span raw,
                                             const struct tracepoint_field *tid,
                                             const struct tracepoint_field *comm)
{
    int64_t id = sched_number(tid, raw);
    if (id < 0 || id > INT32_MAX)
        return NULL;
    struct sched_thread *thread = thread_of(reader, (int32_t)id);
    if (id && !thread->has_recorded_comm && comm)
        set_comm(reader, thread, tracepoint_value(comm, raw).bytes);
    return thread;
}

static bool read_sample(struct sched_reader *reader, struct sched_step *step)
{
    const struct record *record = &step->record;
    if (record->event->index >= reader->formats.count)
        return false;
    const struct sched_format *format = &reader->formats.items[record->event->index];
    enum sched_kind kind = format->kind;
    if (!kind || kind == SCHED_FORK || (kind == SCHED_WAKEUP && reader->has_waking) ||
        record->cpu < 0 || record->cpu >= CPU_LIMIT)
        return false;
    struct span raw = step->raw = sched_raw(format, record);
    int64_t current = sched_number(kind == SCHED_SWITCH ? format->tid : format->own_tid, raw);
    /* A thread that has exited has no id left for its last samples. */
    if (!reader->in_namespace && record->tid >= 0 && current >= 0 && current != record->tid) {
        reader->in_namespace = true;
        table_free(&reader->by_tid);
        memset(reader->recent, 0, sizeof reader->recent);
    }
    step->format = format;
    step->kind = kind == SCHED_WAKING || kind == SCHED_WAKEUP_NEW ? SCHED_WAKEUP : kind;
    if (kind == SCHED_SWITCH) {
        step->current = thread_in(reader, raw, format->tid, format->comm);
        step->subject = thread_in(reader, raw, format->next_tid, format->next_comm);
        const struct sched_thread **on_cpu = array_at(&reader->on_cpu, record->cpu);
        step->has_arrival = *on_cpu && *on_cpu == step->current;
        reader->switches++;
        reader->switches_without_arrival += *on_cpu && !step->has_arrival;
        *on_cpu = step->subject;
    } else {
        step->current = thread_in(reader, raw, format->own_tid, NULL);
        step->subject = thread_in(reader, raw, format->tid, format->comm);
    }
    if (step->current && !reader->in_namespace && record->tid > 0)
        set_pid(step->current, record->pid);
    return step->current && step->subject;
}

enum read_result sched_reader_next(struct sched_reader *reader, struct sched_step *step,
                                   struct error *error)
{
    struct session *session = reader->session;
    const struct record *record = &step->record;
    enum read_result result;
    while ((result = session_next(session, &step->record, error)) == READ_RECORD) {
        lost_times_observe(&reader->lost, record);
        if (record->type == RECORD_SAMPLE) {
            if (!reader->has_begun)
                ranges_set_origin(&reader->times, record->time);
            reader->has_begun = true;
            if (read_sample(reader, step))
                break;
            continue;
        }
        if (reader->keeps_space) {
            if (space_era_is_full(session->space))
                space_begin_era(session->space);
            session_apply(session, record);
        }
        if (record->type == RECORD_THREAD_MAP && !thread_map_is_cpu_wide(record)) {
            error_set(error, ERROR_FAILURE,
                      "%s has the switches of only some threads; record with: perf sched record "
                      "-- COMMAND",
                      session->info->path);
            return READ_FAILED;
        }
        if (record->type == RECORD_LOST) {
            step->kind = SCHED_NONE;
            break;
        }
        if (!reader->in_namespace && !record->guest_pid)
            observe_task(reader, record);
    }
    if (result == READ_END)
        note_missing_switches(reader);
    return result;
}
