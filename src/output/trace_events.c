#include "output/trace_events.h"

void trace_events_begin(struct text *out)
{
    /* With a first event that says nothing, all the others can start with a comma. */
    text_add(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
                  "{\"ph\":\"M\",\"name\":\"process_sort_index\",\"pid\":0,\"tid\":0,"
                  "\"args\":{\"sort_index\":0}}");
}

static void add_string(struct text *out, const char *key, const char *string)
{
    text_add(out, key);
    text_add_json(out, json_string(string));
}

/* Exactly, which a double would not be for a clock that counts from 1970. */
static void add_microseconds(struct text *out, const char *key, uint64_t nanoseconds)
{
    text_add(out, key);
    text_add_unsigned(out, nanoseconds / 1000, 0);
    text_add_char(out, '.');
    text_add_zero_padded(out, nanoseconds % 1000, 3);
}

void trace_events_add(struct text *out, enum trace_phase phase, const struct trace_slice *slice)
{
    text_add(out, ",\n{\"ph\":\"");
    text_add_char(out, (char)phase);
    add_string(out, "\",\"name\":", slice->name);
    if (slice->category)
        add_string(out, ",\"cat\":", slice->category);
    text_add(out, ",\"pid\":");
    text_add_signed(out, slice->pid, 0);
    text_add(out, ",\"tid\":");
    text_add_signed(out, slice->tid, 0);
    if (phase != TRACE_METADATA)
        add_microseconds(out, ",\"ts\":", slice->start);
    if (phase == TRACE_COMPLETE)
        add_microseconds(out, ",\"dur\":", slice->duration);
    if (slice->details) {
        text_add(out, ",\"args\":");
        text_add_json(out, slice->details);
    }
    text_add_char(out, '}');
}

static void add_name(struct text *out, const char *kind, int32_t pid, int32_t tid, const char *name)
{
    json_t *details = memory_check(json_pack("{ss}", "name", name));
    trace_events_add(out, TRACE_METADATA,
                     &(struct trace_slice){pid, tid, kind, .details = details});
}

void trace_events_name_process(struct text *out, int32_t pid, const char *name)
{
    add_name(out, "process_name", pid, pid, name);
}

void trace_events_name_thread(struct text *out, int32_t pid, int32_t tid, const char *name)
{
    add_name(out, "thread_name", pid, tid, name);
}

void trace_events_end(struct text *out)
{
    text_add(out, "\n]}\n");
}
