#include "perfdata/branch_stack.h"

#include "base/lines.h"
#include "base/text.h"

enum { SAMPLES_ANY_BRANCH = 1 << 3 };

bool event_has_branches(const struct event *event)
{
    return event->attr.sample_type & SAMPLE_BRANCH_STACK &&
           !(event->attr.branch_sample_type & BRANCH_SAMPLE_CALL_STACK);
}

bool event_has_blocks(const struct event *event)
{
    /* Branches from trace have no type. */
    uint64_t type = event->attr.branch_sample_type;
    return event_has_branches(event) && (!type || type & SAMPLES_ANY_BRANCH);
}

/* Reads `distance` bytes from the first entry, if the record has the part that `type` names. */
static struct reader beside_branches(const struct sample *sample, uint64_t type, int64_t distance)
{
    struct span bytes = {0};
    if (sample->record && sample->layout && sample->layout->branch_sample_type & type)
        bytes = sample->record->bytes;
    uint64_t offset = (uintptr_t)sample->branches.data - (uintptr_t)bytes.data;
    return reader_at(bytes, offset + (uint64_t)distance, sample->branches.big_endian);
}

bool sample_branch_position(const struct sample *sample, uint64_t *position)
{
    struct reader reader = beside_branches(sample, BRANCH_SAMPLE_HARDWARE_INDEX, -8);
    *position = read_u64(&reader);
    return !reader.failed && *position != UINT64_MAX;
}

struct words sample_branch_counters(const struct sample *sample)
{
    struct reader reader =
        beside_branches(sample, BRANCH_SAMPLE_COUNTERS, 8 * (int64_t)sample->branches.count);
    return read_words(&reader, sample_branch_count(sample));
}

static uint64_t read_capability(struct reader *reader, const char *name)
{
    uint64_t number = 0;
    for (uint32_t count = read_u32(reader); count && reader->left; count--) {
        struct span key = read_feature_string(reader);
        struct span value = read_feature_string(reader);
        if (span_is(key, name) && !parse_decimal(value, &number))
            number = 0;
    }
    return number;
}

uint64_t recording_pmu_capability(const struct recording *recording, const struct event *event,
                                  const char *name)
{
    bool big_endian = recording_info(recording)->big_endian;
    struct reader reader =
        reader_of(recording_feature(recording, FEATURE_CPU_PMU_CAPS), big_endian);
    uint64_t found = read_capability(&reader, name);

    /* A hybrid processor has a PMU for each kind of core, which starts the names of its events. */
    reader = reader_of(recording_feature(recording, FEATURE_PMU_CAPS), big_endian);
    struct span wanted = {(const uint8_t *)event->name, strcspn(event->name, "/")};
    for (uint32_t count = read_u32(&reader); count && reader.left; count--) {
        uint64_t number = read_capability(&reader, name);
        struct span pmu = read_feature_string(&reader);
        if (!found || (pmu.size == wanted.size && !memcmp(pmu.data, wanted.data, pmu.size)))
            found = number;
    }
    return found;
}
