#include "perfdata/counters.h"

bool counters_start(struct counters *counters, const struct record *sample)
{
    struct sample_counters values;
    if (!sample_counters_parse(sample, &values))
        return false;
    counters->sample = *sample;
    counters->values = values;
    counters->done = 0;
    return true;
}

static uint64_t *last_value(struct counters *counters, const struct events *events, uint64_t id)
{
    bool per_thread = events_count_per_thread(events, counters->sample.event, id);
    uint64_t key = hash_mix(hash_mix(0, id), per_thread ? (uint32_t)counters->sample.tid : 0);
    uint64_t *value = table_get(&counters->last_values, key);
    if (!value) {
        value = ARENA_NEW(&counters->arena, uint64_t);
        table_add(&counters->last_values, key, value);
    }
    return value;
}

bool counters_next(struct counters *counters, const struct events *events, struct record *record)
{
    const struct sample_counters *values = &counters->values;
    while (counters_pending(counters)) {
        size_t item = counters->done++ * values->stride;
        uint64_t value = word_at(values->words, item);
        uint64_t id = word_at(values->words, item + values->id_index);
        const struct event *event = events_find(events, id);
        /* The first counter is the one that sampled, even in a recording that lists no ids. */
        if (!event && !item)
            event = counters->sample.event;
        if (!event)
            continue;
        uint64_t *last = last_value(counters, events, id);
        uint64_t delta = value >= *last ? value - *last : value; /* a reused tid starts again */
        *last = value;
        if (delta) {
            *record = counters->sample;
            record->sampled_by = record->event;
            record->event = event;
            record->counter_delta = delta;
            return true;
        }
    }
    return false;
}

void counters_free(struct counters *counters)
{
    table_free(&counters->last_values);
    arena_free(&counters->arena);
    *counters = (struct counters){0};
}
