#include "perfdata/features.h"

#include "base/lines.h"
#include "perfdata/event_names.h"
#include "perfdata/side_band.h"

enum { BUILD_ID_FIELD_SIZE = 24, EVENT_UPDATE_NAME = 2, NAME_LIMIT = 4096 };

static struct reader feature_reader(const struct container *container, enum feature feature)
{
    return reader_of(container->features[feature], container->info.big_endian);
}

static const char *keep_text(struct container *container, struct span text)
{
    return text.size ? printable_copy(&container->arena, text.data, MIN(text.size, NAME_LIMIT))
                     : NULL;
}

void features_keep(struct container *container, uint64_t feature, struct span body)
{
    if (feature >= FEATURE_LIMIT || container->features[feature].size)
        return;
    container->has_feature[feature] = true;
    container->features[feature] =
        (struct span){arena_copy(&container->arena, body.data, body.size), body.size};
}

static void add_build_id(struct container *container, uint16_t misc, struct reader body,
                         bool has_pid)
{
    int32_t pid = has_pid ? (int32_t)read_u32(&body) : -1;
    struct span id = read_span(&body, BUILD_ID_LIMIT);
    size_t size = read_u8(&body);
    read_skip(&body, BUILD_ID_FIELD_SIZE - BUILD_ID_LIMIT - 1);
    struct span path = read_padded_text(&body, body.left);
    if (body.failed)
        return;
    if (misc & MISC_BUILD_ID_SIZED)
        id.size = MIN(id.size, size);
    struct recorded_build_id entry = {
        .id = build_id_of(id),
        .pid = pid,
        .mode = record_mode(&(struct record){.misc = misc}),
    };
    /* Only for a guest does the pid tell machines apart. */
    if (entry.mode != MODE_GUEST_KERNEL && entry.mode != MODE_GUEST_USER)
        entry.pid = -1;
    if (entry.id.size) {
        entry.path = arena_copy(&container->arena, path.data, path.size);
        array_push(&container->info.build_ids, entry);
    }
}

static void read_build_id_table(struct container *container)
{
    struct reader table = feature_reader(container, FEATURE_BUILD_ID);
    /* Until 2.6.35 entries had no pid, so that names start four bytes early. */
    struct reader first_name = reader_at(container->features[FEATURE_BUILD_ID],
                                         RECORD_BODY_OFFSET + BUILD_ID_FIELD_SIZE, false);
    bool has_pids = !span_is(read_span(&first_name, strlen("[kernel.")), "[kernel.");
    while (table.left) {
        read_skip(&table, sizeof(uint32_t));
        uint16_t misc = read_u16(&table);
        uint64_t size = read_u16(&table);
        add_build_id(container, misc, read_part(&table, size - RECORD_BODY_OFFSET), has_pids);
    }
    container->features_lost |= table.failed;
}

static uint64_t build_id_key(const char *path, int32_t pid)
{
    return hash_mix(hash_string(path), (uint32_t)pid);
}

static bool is_same_file(const void *value, const void *wanted)
{
    const struct recorded_build_id *a = value;
    const struct recorded_build_id *b = wanted;
    return a->pid == b->pid && same_string(a->path, b->path);
}

const struct build_id *features_build_id(const struct container *container, const char *path,
                                         int32_t pid)
{
    struct recorded_build_id wanted = {.path = path, .pid = pid};
    const struct recorded_build_id *found =
        table_find(&container->build_ids, build_id_key(path, pid), is_same_file, &wanted);
    return found ? &found->id : NULL;
}

static void index_build_ids(struct container *container)
{
    array_each (entry, &container->info.build_ids)
        if (!features_build_id(container, entry->path, entry->pid))
            table_add(&container->build_ids, build_id_key(entry->path, entry->pid), entry);
}

void features_add_event_type(struct container *container, struct reader entry)
{
    uint64_t id = read_u64(&entry);
    const char *name = keep_text(container, read_padded_text(&entry, entry.left));
    if (name)
        table_put(&container->tracepoint_names, id, (void *)name);
}

static void rename_event(struct container *container, struct event *event, struct span name)
{
    if (event && name.size)
        event->name = keep_text(container, name);
}

static void absorb_event_update(struct container *container, struct reader body)
{
    uint64_t kind = read_u64(&body);
    struct event *event = events_find(&container->events, read_u64(&body));
    if (kind == EVENT_UPDATE_NAME)
        rename_event(container, event, read_padded_text(&body, body.left));
}

static void absorb_tracing_data(struct container *container, struct reader body)
{
    /* Padding may lie between the size and the data, which end the record. */
    uint32_t size = read_u32(&body);
    if (body.left - size <= sizeof(uint32_t))
        read_skip(&body, body.left - size);
    features_keep(container, FEATURE_TRACING_DATA, read_span(&body, size));
}

void features_absorb(struct container *container, const struct record *record)
{
    struct reader body = record_body(record);
    switch (record->type) {
    case RECORD_FEATURE: {
        /* The last one has no body, and an id that a later perf may have given a meaning. */
        uint64_t feature = read_u64(&body);
        if (body.left || feature <= FEATURE_STAT)
            features_keep(container, feature, read_span(&body, body.left));
        break;
    }
    case RECORD_BUILD_ID:
        add_build_id(container, record->misc, body, true);
        break;
    case RECORD_EVENT_TYPE:
        features_add_event_type(container, body);
        break;
    case RECORD_EVENT_UPDATE:
        absorb_event_update(container, body);
        break;
    case RECORD_TRACING_DATA:
    case RECORD_SIMPLEPERF_TRACING_DATA:
        absorb_tracing_data(container, body);
        break;
    case RECORD_AUXTRACE_INFO:
        container->info.trace_type = read_u32(&body);
        read_skip(&body, 12); /* padding, and the PMU */
        if (container->info.trace_type == AUXTRACE_INTEL_PT) {
            struct words clock = read_words(&body, 3);
            container->info.tsc = (struct counter_clock){word_at(clock, 0) % 64, word_at(clock, 1),
                                                         word_at(clock, 2)};
        }
        break;
    default:
        container->info.from_simpleperf |=
            record->type >= RECORD_SIMPLEPERF_FIRST && record->type <= RECORD_SIMPLEPERF_LAST;
    }
}

static struct event *event_at(const struct container *container, uint64_t index)
{
    return index < container->events.list.count ? &container->events.list.items[index]->event
                                                : NULL;
}

/* perf long left out guests unasked, so the name that was lost most likely had no :H. */
static void guess_lost_names(struct container *container)
{
    array_each (known, &container->events.list) {
        struct event typed = (*known)->event;
        typed.attr.flags &= ~ATTR_EXCLUDE_GUEST;
        (*known)->event.name = event_name_from_attr(&container->arena, &typed);
    }
}

static void attach_tracepoints(struct container *container)
{
    tracing_data_parse(&container->tracing_data, &container->arena,
                       container->features[FEATURE_TRACING_DATA]);
    array_each (known, &container->events.list) {
        struct event *event = &(*known)->event;
        if (event->attr.type != EVENT_TRACEPOINT)
            continue;
        event->tracepoint = table_get(&container->tracing_data.tracepoints, event->attr.config);
        const char *name = event->tracepoint
                               ? event->tracepoint->name
                               : table_get(&container->tracepoint_names, event->attr.config);
        if (name)
            event->name = name;
    }
}

static void read_event_descriptions(struct container *container)
{
    struct reader reader = feature_reader(container, FEATURE_EVENT_DESC);
    uint32_t count = read_u32(&reader);
    uint32_t attr_size = read_u32(&reader);
    for (uint32_t i = 0; i < count && !reader.failed; i++) {
        read_skip(&reader, attr_size);
        uint32_t id_count = read_u32(&reader);
        struct span name = read_feature_string(&reader);
        struct words ids = read_words(&reader, id_count);
        struct event *event = ids.count ? events_find(&container->events, word_at(ids, 0)) : NULL;
        if (!event && count == container->events.list.count)
            event = event_at(container, i);
        rename_event(container, event, name);
    }
}

static void read_groups(struct container *container)
{
    struct reader reader = feature_reader(container, FEATURE_GROUP_DESC);
    uint64_t grouped = 0; /* groups come in order, and do not overlap */
    for (uint32_t count = read_u32(&reader); count && !reader.failed; count--) {
        struct span name = read_feature_string(&reader);
        uint64_t first = read_u32(&reader);
        uint32_t size = read_u32(&reader);
        if (!size || first < grouped || first + size > container->events.list.count)
            continue;
        const char *kept = span_is(name, "{anon_group}") ? NULL : keep_text(container, name);
        struct event *leader = event_at(container, first);
        leader->group_size = size;
        for (grouped = first; grouped < first + size; grouped++) {
            event_at(container, grouped)->leader = leader;
            event_at(container, grouped)->group_name = kept;
        }
    }
}

/* Lines of "name,type,config", one for each event. */
static void read_simpleperf_event_names(struct container *container, const char *list)
{
    struct lines lines = lines_of(span_of_string(list));
    struct span line;
    for (size_t i = 0; lines_next(&lines, &line); i++) {
        const uint8_t *comma = memchr(line.data, ',', line.size);
        if (comma)
            rename_event(container, event_at(container, i),
                         (struct span){line.data, (size_t)(comma - line.data)});
    }
}

static void read_simpleperf_facts(struct container *container)
{
    struct reader reader = feature_reader(container, FEATURE_SIMPLEPERF_META_INFO);
    while (reader.left) {
        const char *key = read_string(&reader);
        const char *value = read_string(&reader);
        if (same_string(key, "event_type_info"))
            read_simpleperf_event_names(container, value);
    }
    container->info.from_simpleperf |= container->has_feature[FEATURE_SIMPLEPERF_META_INFO] ||
                                       container->has_feature[FEATURE_SIMPLEPERF_FILE];
}

static void read_command_line(struct container *container)
{
    struct reader reader = feature_reader(container, FEATURE_CMDLINE);
    uint32_t count = read_u32(&reader);
    for (uint32_t i = 0; i < count && !reader.failed; i++) {
        struct span word = read_feature_string(&reader);
        container->describes_tasks_last |= span_is(word, "--tail-synthesize");
        if (!i && word.size && memmem(word.data, word.size, "simpleperf", strlen("simpleperf")))
            container->info.from_simpleperf = true;
    }
}

static const char *feature_string(struct container *container, enum feature feature)
{
    struct reader reader = feature_reader(container, feature);
    return keep_text(container, read_feature_string(&reader));
}

/* Two lists of CPU sets, then each CPU's core and socket. Before perf 4.4 it ends sooner. */
static void read_sockets(struct container *container)
{
    struct reader counts = feature_reader(container, FEATURE_NRCPUS);
    struct reader reader = feature_reader(container, FEATURE_CPU_TOPOLOGY);
    for (int list = 0; list < 2; list++)
        for (uint32_t count = read_u32(&reader); count && !reader.failed; count--)
            read_feature_string(&reader);
    struct reader cpus =
        reader_of(read_items(&reader, read_u32(&counts), 2 * sizeof(uint32_t)), reader.big_endian);
    size_t count = cpus.left / (2 * sizeof(uint32_t));
    int32_t *sockets = arena_new(&container->arena, count, sizeof *sockets);
    for (size_t i = 0; i < count; i++) {
        read_skip(&cpus, sizeof(uint32_t));
        sockets[i] = (int32_t)read_u32(&cpus);
    }
    container->info.sockets = sockets;
    container->info.socket_count = count;
}

static void read_facts(struct container *container)
{
    struct recording_info *info = &container->info;
    info->hostname = feature_string(container, FEATURE_HOSTNAME);
    info->os_release = feature_string(container, FEATURE_OSRELEASE);
    info->perf_version = feature_string(container, FEATURE_VERSION);
    info->arch = feature_string(container, FEATURE_ARCH);
    info->cpu_id = feature_string(container, FEATURE_CPUID);
    info->bpf_programs = container->features[FEATURE_BPF_PROG_INFO];
    info->bpf_btf = container->features[FEATURE_BPF_BTF];

    struct reader machine = feature_reader(container, FEATURE_E_MACHINE);
    info->elf_machine = (uint16_t)read_u32(&machine);
    struct reader times = feature_reader(container, FEATURE_SAMPLE_TIME);
    info->first_sample_time = read_u64(&times);
    info->last_sample_time = read_u64(&times);
    struct reader clock = feature_reader(container, FEATURE_CLOCK_DATA);
    read_skip(&clock, 2 * sizeof(uint32_t)); /* a version, and the clock's id */
    struct words readings = read_words(&clock, 2);
    info->wall_time = word_at(readings, 0);
    info->clock_time = word_at(readings, 1);
}

static bool is_trace_pmu(const char *name)
{
    static const char *const pmus[] = {"cs_etm", "cs-etm", "intel_pt", "intel_bts", "arm_spe"};
    for (size_t i = 0; i < COUNT_OF(pmus); i++)
        if (starts_with(name, pmus[i]))
            return true;
    return false;
}

void features_apply(struct container *container)
{
    read_facts(container);
    read_sockets(container);
    read_build_id_table(container);
    index_build_ids(container);
    if (container->features_lost && !container->info.is_pipe)
        guess_lost_names(container);
    attach_tracepoints(container);
    read_event_descriptions(container);
    read_simpleperf_facts(container);
    read_groups(container);
    read_command_line(container);
    container->describes_tasks_last |= !!(container->events.flags & ATTR_WRITE_BACKWARD);
    array_each (known, &container->events.list) {
        struct event *event = &(*known)->event;
        event->carries_trace = event->attr.type > EVENT_BREAKPOINT && is_trace_pmu(event->name);
    }
}
