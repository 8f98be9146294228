#include "output/header.h"

#include "base/lines.h"
#include "output/attr.h"

#include <inttypes.h>

static void add_string(struct text *out, struct reader *body)
{
    struct span string = read_feature_string(body);
    text_add_printable(out, string.data, string.size);
}

static void add_date(struct text *out, time_t seconds, bool is_numeric)
{
    struct tm parts;
    char date[64];
    if (!localtime_r(&seconds, &parts))
        return;
    size_t size = is_numeric ? strftime(date, sizeof date, "%F %T", &parts)
                             : strftime(date, sizeof date, "%a %b %e %T %Y", &parts);
    text_add_bytes(out, date, size);
}

static void add_seconds(struct text *out, uint64_t nanoseconds)
{
    text_format(out, "%" PRIu64 ".%06" PRIu64, nanoseconds / NANOSECONDS_PER_SECOND,
                nanoseconds % NANOSECONDS_PER_SECOND / 1000);
}

static void add_command_line(struct text *out, struct reader *body)
{
    text_add(out, "# cmdline : ");
    for (uint32_t count = read_u32(body); count && body->left; count--) {
        add_string(out, body);
        text_add_char(out, ' ');
    }
    text_add_char(out, '\n');
}

static void add_events(struct text *out, const struct recording *recording)
{
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if (event->from_trace)
            continue;
        text_format(out, "# event : name = %s, , ", event->name);
        for (size_t id = 0; id < event->ids.count; id++)
            text_format(out, "%s%" PRIu64, id ? ", " : "id = { ", word_at(event->ids, id));
        if (event->ids.count)
            text_add(out, " }, ");
        render_attr(out, event, " = ");
        text_add_char(out, '\n');
    }
}

void render_group(struct text *out, const struct recording *recording, const struct event *leader)
{
    text_add(out, leader->group_name ? leader->group_name : "");
    for (uint32_t i = 0; i < leader->group_size; i++)
        text_format(out, "%c%s", i ? ',' : '{',
                    recording_event(recording, leader->index + i)->name);
    text_add_char(out, '}');
}

static void add_groups(struct text *out, const struct recording *recording)
{
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if (event->group_size > 1) {
            text_add(out, "# group: ");
            render_group(out, recording, event);
            text_add_char(out, '\n');
        }
    }
}

static void add_pmu_mappings(struct text *out, struct reader *body)
{
    text_add(out, "# pmu mappings: ");
    for (uint32_t count = read_u32(body); count && body->left; count--) {
        uint32_t type = read_u32(body);
        add_string(out, body);
        text_format(out, " = %" PRIu32 "%s", type, count > 1 ? ", " : "");
    }
    text_add_char(out, '\n');
}

/* The PMU's name, if there is one, follows its capabilities. */
static void add_capabilities(struct text *out, struct reader *body, bool is_named)
{
    AUTO_TEXT struct text list = {0};
    for (uint32_t count = read_u32(body); count && body->left; count--) {
        add_string(&list, body);
        text_add_char(&list, '=');
        add_string(&list, body);
        text_add(&list, count > 1 ? ", " : "");
    }
    text_add(out, is_named ? "# " : "# cpu");
    if (is_named)
        add_string(out, body);
    text_format(out, " pmu capabilities: %s\n", list.size ? text_string(&list) : "not available");
}

static void add_sample_times(struct text *out, const struct recording_info *info)
{
    text_add(out, "# time of first sample : ");
    add_seconds(out, info->first_sample_time);
    text_add(out, "\n# time of last sample : ");
    add_seconds(out, info->last_sample_time);
    text_format(out, "\n# sample duration : %10.3f ms\n",
                (double)(info->last_sample_time - info->first_sample_time) / 1e6);
}

static void add_clock(struct text *out, const struct recording_info *info, struct reader *body)
{
    static const char *const clocks[] = {
        [0] = "realtime", [1] = "monotonic", [4] = "monotonic_raw", [7] = "boottime", [11] = "tai"};
    read_skip(body, sizeof(uint32_t));
    uint32_t id = read_u32(body);
    const char *clock = id < COUNT_OF(clocks) && clocks[id] ? clocks[id] : "(not found)";
    text_format(out, "# clockid: %s (%" PRIu32 ")\n# reference time: ", clock, id);
    add_date(out, (time_t)(info->wall_time / NANOSECONDS_PER_SECOND), true);
    text_format(out, ".%06" PRIu64 " = ", info->wall_time % NANOSECONDS_PER_SECOND / 1000);
    add_seconds(out, info->wall_time);
    text_format(out, " (TOD) = %" PRIu64 ".%09" PRIu64 " (%s)\n",
                info->clock_time / NANOSECONDS_PER_SECOND,
                info->clock_time % NANOSECONDS_PER_SECOND, clock);
}

static void add_compression(struct text *out, struct reader *body)
{
    read_skip(body, sizeof(uint32_t));
    const char *method = read_u32(body) == 1 ? "Zstd" : "Unknown";
    uint32_t level = read_u32(body);
    text_format(out, "# compressed : %s, level = %" PRIu32 ", ratio = %" PRIu32 "\n", method, level,
                read_u32(body));
}

static void add_cpu_counts(struct text *out, struct reader *body)
{
    uint32_t available = read_u32(body);
    text_format(out, "# nrcpus online : %" PRIu32 "\n# nrcpus avail : %" PRIu32 "\n",
                read_u32(body), available);
}

static void add_bpf_count(struct text *out, struct reader *body, const char *label)
{
    uint32_t count = read_u32(body);
    if (count)
        text_format(out, "# %s : %" PRIu32 " recorded\n", label, count);
    else
        text_format(out, "# %s empty\n", label);
}

static const struct {
    const char *name;
    const char *label; /* of a feature that is one string */
} features[] = {
    {NULL},
    {"TRACING_DATA"},
    {"BUILD_ID"},
    {"HOSTNAME", "hostname"},
    {"OSRELEASE", "os release"},
    {"VERSION", "perf version"},
    {"ARCH", "arch"},
    {"NRCPUS"},
    {"CPUDESC", "cpudesc"},
    {"CPUID", "cpuid"},
    {"TOTAL_MEM"},
    {"CMDLINE"},
    {"EVENT_DESC"},
    {"CPU_TOPOLOGY"},
    {"NUMA_TOPOLOGY"},
    {"BRANCH_STACK"},
    {"PMU_MAPPINGS"},
    {"GROUP_DESC"},
    {"AUXTRACE"},
    {"STAT"},
    {"CACHE"},
    {"SAMPLE_TIME"},
    {"MEM_TOPOLOGY"},
    {"CLOCKID"},
    {"DIR_FORMAT"},
    {"BPF_PROG_INFO"},
    {"BPF_BTF"},
    {"COMPRESSED"},
    {"CPU_PMU_CAPS"},
    {"CLOCK_DATA"},
    {"HYBRID_TOPOLOGY"},
    {"PMU_CAPS"},
    {"CPU_DOMAIN_INFO"},
    {"E_MACHINE"},
    {"CLN_SIZE"},
};

static void add_feature(struct text *out, const struct recording *recording, unsigned feature)
{
    const struct recording_info *info = recording_info(recording);
    struct reader body = reader_of(recording_feature(recording, feature), info->big_endian);
    if (features[feature].label) {
        text_format(out, "# %s : ", features[feature].label);
        add_string(out, &body);
        text_add_char(out, '\n');
        return;
    }
    switch (feature) {
    case FEATURE_TRACING_DATA:
    case FEATURE_BUILD_ID:
        break;
    case FEATURE_NRCPUS:
        add_cpu_counts(out, &body);
        break;
    case FEATURE_TOTAL_MEM:
        text_format(out, "# total memory : %" PRIu64 " kB\n", read_u64(&body));
        break;
    case FEATURE_CMDLINE:
        add_command_line(out, &body);
        break;
    case FEATURE_EVENT_DESC:
        add_events(out, recording);
        break;
    case FEATURE_BRANCH_STACK:
        text_add(out, "# contains samples with branch stack\n");
        break;
    case FEATURE_PMU_MAPPINGS:
        add_pmu_mappings(out, &body);
        break;
    case FEATURE_GROUP_DESC:
        add_groups(out, recording);
        break;
    case FEATURE_AUXTRACE:
        text_add(out, "# contains AUX area data (e.g. instruction trace)\n");
        break;
    case FEATURE_STAT:
        text_add(out, "# contains stat data\n");
        break;
    case FEATURE_SAMPLE_TIME:
        add_sample_times(out, info);
        break;
    case FEATURE_CLOCKID:
        text_format(out, "# clockid frequency: %" PRIu64 " MHz\n", read_u64(&body) * 1000);
        break;
    case FEATURE_DIR_FORMAT:
        text_format(out, "# directory data version : %" PRIu64 "\n", read_u64(&body));
        break;
    case FEATURE_BPF_PROG_INFO:
    case FEATURE_BPF_BTF:
        add_bpf_count(out, &body, feature == FEATURE_BPF_BTF ? "btf info" : "bpf_prog_info");
        break;
    case FEATURE_COMPRESSED:
        add_compression(out, &body);
        break;
    case FEATURE_CPU_PMU_CAPS:
        add_capabilities(out, &body, false);
        break;
    case FEATURE_CLOCK_DATA:
        add_clock(out, info, &body);
        break;
    case FEATURE_PMU_CAPS:
        for (uint32_t count = read_u32(&body); count && body.left; count--)
            add_capabilities(out, &body, true);
        break;
    case FEATURE_E_MACHINE:
        text_format(out, "# e_machine : %" PRIu32 "\n", read_u32(&body));
        text_format(out, "#   e_flags : %" PRIu32 "\n", read_u32(&body));
        break;
    case FEATURE_CLN_SIZE:
        text_format(out, "# cacheline size: %" PRIu32 "\n", read_u32(&body));
        break;
    default:
        text_format(out, "# %s info available\n", features[feature].name);
    }
}

static unsigned count_unknown_features(const struct recording *recording)
{
    unsigned count = 0;
    for (unsigned feature = COUNT_OF(features); feature < FEATURE_LIMIT; feature++)
        count += recording_has_feature(recording, feature);
    return count;
}

void render_header(struct text *out, const struct recording *recording)
{
    const struct recording_info *info = recording_info(recording);
    text_add(out, "# ========\n# captured on    : ");
    add_date(out, info->written.tv_sec, false);
    text_format(out,
                "\n# header version : 1\n# data offset    : %" PRIu64
                "\n# data size      : %" PRIu64 "\n# feat offset    : %" PRIu64 "\n",
                info->data_offset, info->data_size, info->data_offset + info->data_size);
    AUTO_TEXT struct text missing = {0};
    for (unsigned feature = 1; feature < COUNT_OF(features); feature++) {
        if (recording_has_feature(recording, feature))
            add_feature(out, recording, feature);
        else
            text_format(&missing, "%s ", features[feature].name);
    }
    if (missing.size)
        text_format(out, "# missing features: %s\n", text_string(&missing));
    unsigned unknown = count_unknown_features(recording);
    if (unknown)
        text_format(out, "# other features: %u\n", unknown);
    text_add(out, "# ========\n#\n");
}
