#include "output/header.h"

#include "perfdata/side_band.h"

#include <inttypes.h>

typedef ARRAY(uint64_t) count_list;

/* Adds up, for each event, what its LOST_SAMPLES records say. */
static bool read_to_end(struct recording *recording, count_list *lost, struct error *error)
{
    struct record record;
    enum read_result result;
    if (!recording_rewind(recording, error))
        return false;
    while ((result = recording_next(recording, &record, error)) == READ_RECORD) {
        uint64_t count;
        if (record.type == RECORD_LOST_SAMPLES && record.event && lost_parse(&record, &count))
            *array_at(lost, record.event->index) += count;
    }
    return result == READ_END;
}

static void add_share(struct text *out, const char *name, uint64_t count, uint64_t total)
{
    if (count)
        text_format(out, "%20s events: %10" PRIu64 "  (%4.1f%%)\n", name, count,
                    100 * (double)count / (double)total);
}

static void add_record_counts(struct text *out, const struct recording *recording)
{
    uint64_t total = recording_record_total(recording);
    uint64_t unknown = total;
    text_format(out, "\nAggregated stats:\n%20s events: %10" PRIu64 "\n", "TOTAL", total);
    for (uint32_t type = 0; type <= RECORD_SIMPLEPERF_LAST; type++) {
        const char *name = record_type_name(type);
        uint64_t count = name ? recording_record_count(recording, type) : 0;
        add_share(out, name, count, total);
        unknown -= count;
    }
    add_share(out, "UNKNOWN", unknown, total);
}

static void add_count(struct text *out, const char *name, uint64_t count)
{
    if (count)
        text_format(out, "%20s events: %10" PRIu64 "\n", name, count);
}

static void add_stats(struct text *out, const struct recording *recording, const count_list *lost)
{
    add_record_counts(out, recording);
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        uint64_t samples = recording_sample_count(recording, event);
        uint64_t lost_samples = i < lost->count ? lost->items[i] : 0;
        if (samples || lost_samples)
            text_format(out, "%s stats:\n", event->name);
        add_count(out, "SAMPLE", samples);
        add_count(out, "LOST_SAMPLES", lost_samples);
    }
}

void render_record_counts(struct text *out, const struct recording *recording)
{
    add_stats(out, recording, &(count_list){0});
}

bool render_stats(struct text *out, struct recording *recording, struct error *error)
{
    AUTO_ARRAY count_list lost = {0};
    if (!read_to_end(recording, &lost, error))
        return false;
    add_stats(out, recording, &lost);
    return true;
}
