#include "replay/look_ahead.h"

enum { RECORD_LIMIT = 4096, BYTE_LIMIT = 4 << 20 };

static bool read_rest_of_round(struct session *session, struct record record, struct error *error)
{
    enum read_result result = READ_RECORD;
    session->read_ahead_used = 1;
    for (size_t size = 0; result == READ_RECORD;
         result = recording_next(session->recording, &record, error)) {
        array_push(&session->read_ahead, record);
        if (record.chunk)
            chunk_hold(record.chunk);
        size += record.bytes.size;
        if (record.type == RECORD_FINISHED_ROUND || session->read_ahead.count == RECORD_LIMIT ||
            size >= BYTE_LIMIT)
            break;
    }
    return result != READ_FAILED;
}

/* Records that perf makes up may not have the pid of the process that they are about. */
static bool may_change_mappings(const struct record *record, int32_t pid)
{
    return (record->pid == pid || record->pid <= 0) &&
           (record->type == RECORD_MMAP || record->type == RECORD_MMAP2 ||
            record->type == RECORD_COMM || (record->type == RECORD_EXIT && record->tid == pid));
}

static bool is_host_sample(const struct record *record)
{
    return record->type == RECORD_SAMPLE && !record->guest_pid &&
           record_mode(record) != MODE_GUEST_KERNEL && record_mode(record) != MODE_GUEST_USER;
}

bool look_ahead(struct session *session, const struct record *sample, struct error *error)
{
    record_list *ahead = &session->read_ahead;
    const struct record *reached = table_get(&session->looked_ahead, (uint32_t)sample->pid);
    if (reached && ahead->items + session->read_ahead_used <= reached && is_host_sample(sample))
        return true;
    if (!resolver_observe(session->resolver, session->space, sample, sample) ||
        !is_host_sample(sample))
        return true;
    if (!ahead->count && !read_rest_of_round(session, *sample, error))
        return false;
    struct record *next = ahead->items + session->read_ahead_used;
    for (; next < ahead->items + ahead->count && !may_change_mappings(next, sample->pid); next++)
        if (next->pid == sample->pid && is_host_sample(next))
            resolver_observe(session->resolver, session->space, next, sample);
    table_put(&session->looked_ahead, (uint32_t)sample->pid, next);
    return true;
}
