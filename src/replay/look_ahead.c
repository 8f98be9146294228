#include "replay/look_ahead.h"

enum { RECORD_LIMIT = 4096, BYTE_LIMIT = 4 << 20 };

static bool read_rest_of_round(struct session *session, struct record first, struct error *error)
{
    record_list *ahead = &session->read_ahead;
    array_reserve(ahead, RECORD_LIMIT);
    ahead->items[0] = first;
    session->read_ahead_used = 1;
    size_t size = session_keep_ahead(session, 1);
    while (ahead->items[ahead->count - 1].type != RECORD_FINISHED_ROUND &&
           ahead->count < RECORD_LIMIT && size < BYTE_LIMIT) {
        struct record *next = ahead->items + ahead->count;
        size_t count = recording_next_samples(session->recording, next, RECORD_LIMIT - ahead->count,
                                              BYTE_LIMIT - size);
        if (!count) {
            enum read_result result = recording_next(session->recording, next, error);
            if (result != READ_RECORD)
                return result != READ_FAILED;
            count = 1;
        }
        size += session_keep_ahead(session, count);
    }
    return true;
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

static bool is_sample_of(const struct record *record, int32_t pid)
{
    return record->pid == pid && is_host_sample(record);
}

size_t count_looked_at(const struct session *session, size_t limit, size_t size)
{
    const record_list *ahead = &session->read_ahead;
    const struct record *first = ahead->items + session->read_ahead_used, *next = first;
    const struct record *end = first + MIN(ahead->count - session->read_ahead_used, limit);
    const struct record *reached = NULL;
    for (size_t taken = 0; next < end && taken < size && is_host_sample(next);
         taken += next++->bytes.size) {
        if (next == first || next->pid != next[-1].pid)
            reached = table_get(&session->looked_ahead, (uint32_t)next->pid);
        if (!reached || next >= reached)
            break;
    }
    return (size_t)(next - first);
}

bool look_ahead(struct session *session, const struct record *sample, struct error *error)
{
    record_list *ahead = &session->read_ahead;
    const struct record *reached = table_get(&session->looked_ahead, (uint32_t)sample->pid);
    if (reached && ahead->items + session->read_ahead_used <= reached && is_host_sample(sample))
        return true;
    if (!resolver_observe(session->resolver, session->space, sample, sample, 1) ||
        !is_host_sample(sample))
        return true;
    if (!ahead->count && !read_rest_of_round(session, *sample, error))
        return false;
    struct record *next = ahead->items + session->read_ahead_used;
    const struct record *end = ahead->items + ahead->count;
    while (next < end && !may_change_mappings(next, sample->pid)) {
        size_t count = 0;
        while (next + count < end && is_sample_of(&next[count], sample->pid))
            count++;
        if (count)
            resolver_observe(session->resolver, session->space, sample, next, count);
        next += MAX(count, 1);
    }
    table_put(&session->looked_ahead, (uint32_t)sample->pid, next);
    return true;
}
