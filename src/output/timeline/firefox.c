/*
 * Firefox Profiler's "processed" format, version 47, in which each thread has tables of its own.
 * The profiler upgrades any older version as it loads it.
 */
#include "base/json.h"
#include "output/timeline/timeline.h"
#include "output/timeline/tracks.h"

enum category { OTHER, USER, KERNEL, JIT, BLOCKED, RUNNABLE, CATEGORY_COUNT };

/* Enough to keep the nanoseconds of a day. */
enum { DIGITS = 15 };

/* In place of the number of a row. */
enum { NONE = -1 };

/* Rows are numbered in the order of their first use, so the number of workers has no effect. */
struct tables {
    const struct tracks *tracks;
    json_t *thread;
    json_t *strings;
    struct table rows[5];
    struct text label;
    ARRAY(const struct site *) sites;
};

enum { STRINGS, RESOURCES, FUNCTIONS, FRAMES, STACKS };

static void tables_free(struct tables *tables)
{
    json_decref(tables->thread);
    for (size_t i = 0; i < COUNT_OF(tables->rows); i++)
        table_free(&tables->rows[i]);
    text_free(&tables->label);
    array_free(&tables->sites);
}

/* Sets `*row`, and says whether it is new. */
static bool find_row(struct tables *tables, int kind, uint64_t key, int *row)
{
    struct table *rows = &tables->rows[kind];
    uintptr_t known = (uintptr_t)table_get(rows, key);
    *row = known ? (int)known - 1 : (int)rows->count;
    if (!known)
        table_add(rows, key, (void *)(rows->count + 1)); // NOLINT(performance-no-int-to-ptr)
    return !known;
}

static json_t *index_or_null(int row)
{
    return row == NONE ? json_null() : json_integer(row);
}

static json_t *milliseconds(uint64_t nanoseconds)
{
    return json_real((double)nanoseconds / 1e6);
}

static json_t *moment(const struct tables *tables, uint64_t time)
{
    return milliseconds(time - tables->tracks->start);
}

static const struct {
    const char *name;
    const char *columns[12];
} layouts[] = {
    {"resourceTable", {"name", "type", "lib", "host"}},
    {"funcTable",
     {"name", "resource", "fileName", "isJS", "relevantForJS", "lineNumber", "columnNumber"}},
    {"frameTable",
     {"func", "category", "subcategory", "line", "inlineDepth", "address", "innerWindowID",
      "nativeSymbol", "implementation", "column"}},
    {"stackTable", {"prefix", "frame", "category", "subcategory"}},
    {"samples", {"stack", "time", "weight", "threadCPUDelta"}},
    {"markers", {"name", "startTime", "endTime", "phase", "category", "data"}},
    {"nativeSymbols", {"libIndex", "address", "name", "functionSize"}},
};

enum { RESOURCE_TABLE, FUNCTION_TABLE, FRAME_TABLE, STACK_TABLE, SAMPLE_TABLE, MARKER_TABLE };

/* Takes over the values; columns past them get null. */
static void add_cells(struct tables *tables, int which, json_t *const *values, size_t count)
{
    json_t *table = json_object_get(tables->thread, layouts[which].name);
    for (size_t i = 0; layouts[which].columns[i]; i++)
        json_append(json_object_get(table, layouts[which].columns[i]),
                    i < count ? values[i] : json_null());
    json_t *length = json_object_get(table, "length");
    json_integer_set(length, json_integer_value(length) + 1);
}

#define ADD_ROW(tables, which, ...) \
    add_cells(tables, which, (json_t *[]){__VA_ARGS__}, \
              sizeof((json_t *[]){__VA_ARGS__}) / sizeof(json_t *))

static int string_row(struct tables *tables, const char *string)
{
    int row = NONE;
    if (string && find_row(tables, STRINGS, hash_string(string), &row))
        json_append(tables->strings, json_string(string));
    return row;
}

static int resource_row(struct tables *tables, const char *name)
{
    enum { UNKNOWN_TYPE = 0 };
    int row;
    if (find_row(tables, RESOURCES, (uintptr_t)name, &row))
        ADD_ROW(tables, RESOURCE_TABLE, json_integer(string_row(tables, name)),
                json_integer(UNKNOWN_TYPE));
    return row;
}

static void add_function(struct tables *tables, const char *name, int resource, const char *file)
{
    int name_row = string_row(tables, name), file_row = string_row(tables, file);
    ADD_ROW(tables, FUNCTION_TABLE, json_integer(name_row), json_integer(resource),
            index_or_null(file_row), json_false(), json_false());
}

static void add_frame(struct tables *tables, int function, enum category category, uint64_t line,
                      int inline_depth)
{
    ADD_ROW(tables, FRAME_TABLE, json_integer(function), json_integer(category), json_integer(0),
            line ? json_count(line) : json_null(), json_integer(inline_depth), json_integer(NONE),
            json_integer(0));
}

static int add_level(struct tables *tables, int caller, int frame, enum category category)
{
    int row;
    if (find_row(tables, STACKS, (uint64_t)(uint32_t)caller << 32 | (uint32_t)frame, &row))
        ADD_ROW(tables, STACK_TABLE, index_or_null(caller), json_integer(frame),
                json_integer(category), json_integer(0));
    return row;
}

static int add_call(struct tables *tables, int caller, const struct site *site)
{
    const struct site_function *named = site_function(site);
    enum category category = site->object->in_kernel            ? KERNEL
                             : site->object->kind == OBJECT_JIT ? JIT
                                                                : USER;
    int function, frame, inline_depth = 0;
    for (const struct site *host = site->host; host; host = host->host)
        inline_depth++;
    if (find_row(tables, FUNCTIONS, (uintptr_t)named, &function)) {
        tables->label.size = 0;
        site_function_add_label(&tables->label, named);
        add_function(tables, text_string(&tables->label), resource_row(tables, named->object),
                     site->line.file);
    }
    if (find_row(tables, FRAMES, (uintptr_t)site, &frame))
        add_frame(tables, function, category, site->line.number, inline_depth);
    return add_level(tables, caller, frame, category);
}

static int stack_row(struct tables *tables, const struct stack *stack)
{
    tables->sites.count = 0;
    stack_each (at, stack)
        array_push(&tables->sites, at.site);
    int row = NONE;
    for (size_t i = tables->sites.count; i--;)
        row = add_call(tables, row, tables->sites.items[i]);
    return row;
}

/* `name` is a constant. */
static int add_made_up_call(struct tables *tables, int caller, const char *name,
                            enum category category)
{
    int function, frame;
    if (find_row(tables, FUNCTIONS, (uintptr_t)name, &function))
        add_function(tables, name, NONE, NULL);
    if (find_row(tables, FRAMES, (uintptr_t)name, &frame))
        add_frame(tables, function, category, 0, 0);
    return add_level(tables, caller, frame, category);
}

static void add_sample(struct tables *tables, int stack, uint64_t time, uint64_t weight,
                       bool is_running)
{
    bool has_counts = tables->tracks->has_counts;
    ADD_ROW(tables, SAMPLE_TABLE, json_integer(stack), moment(tables, time),
            has_counts ? json_count(weight) : milliseconds(weight),
            has_counts ? json_null() : json_count(is_running ? weight : 0));
}

/* The graph joins neighbouring samples, so a wait has one at each end. */
static void add_wait_part(struct tables *tables, const struct span_of_time *wait, int stack,
                          bool is_runnable)
{
    enum { INTERVAL_PHASE = 1 };
    uint64_t ready = wait->end - wait->runnable;
    uint64_t start = is_runnable ? ready : wait->start, end = is_runnable ? wait->end : ready;
    if (start == end)
        return;
    enum category category = is_runnable ? RUNNABLE : BLOCKED;
    const char *name = wait_frame_name(wait->state, is_runnable);
    json_t *data = json_pack("{ss ss ss*}", "type", "Wait", "state", wait_state_name(wait->state),
                             "waker", wait->waker);
    if (stack != NONE)
        json_set(data, "cause",
                 json_pack("{so si}", "time", moment(tables, start), "stack", stack));
    ADD_ROW(tables, MARKER_TABLE, json_integer(string_row(tables, name)), moment(tables, start),
            moment(tables, end), json_integer(INTERVAL_PHASE), json_integer(category), data);
    if (tables->tracks->has_counts)
        return;
    stack = add_made_up_call(tables, stack, name, category);
    add_sample(tables, stack, start, end - start, false);
    add_sample(tables, stack, end, 0, false);
}

static void start_thread(struct tables *tables, const struct track *track)
{
    const struct span_of_time *first = track->spans.items, *last = first + track->spans.count - 1;
    tables->thread = memory_check(json_pack(
        "{ss ss ss so si sb si sn so so s[] s[]}", "name", track->name, "processName",
        track->process_name, "processType", "default", "pid", json_sprintf("%" PRId32, track->pid),
        "tid", track->tid, "isMainThread", track->tid == track->pid, "processStartupTime", 0,
        "processShutdownTime", "registerTime", moment(tables, first->start), "unregisterTime",
        moment(tables, last->end), "pausedRanges", "stringArray"));
    tables->strings = json_object_get(tables->thread, "stringArray");
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        json_t *table = memory_check(json_pack("{si}", "length", 0));
        json_set(tables->thread, layouts[i].name, table);
        for (const char *const *column = layouts[i].columns; *column; column++)
            json_set(table, *column, json_array());
    }
    json_set(json_object_get(tables->thread, "samples"), "weightType",
             json_string(tables->tracks->has_counts ? "samples" : "tracing-ms"));
}

static void add_thread(void *context, size_t thread, size_t index, struct text *out)
{
    (void)thread;
    AUTO(tables_free) struct tables tables = {context};
    const struct track *track = tables.tracks->threads.items[index];
    start_thread(&tables, track);
    array_each (span, &track->spans) {
        int stack = stack_row(&tables, span->stack);
        if (span->is_wait) {
            add_wait_part(&tables, span, stack, false);
            add_wait_part(&tables, span, stack, true);
            continue;
        }
        if (stack == NONE)
            stack = add_made_up_call(&tables, NONE, "[unknown]", OTHER);
        add_sample(&tables, stack, span->end, span->period, true);
    }
    text_add(out, index ? ",\n" : "\n");
    text_add_precise_json(out, json_incref(tables.thread), DIGITS);
}

static json_t *describe_categories(void)
{
    static const char *const categories[CATEGORY_COUNT][2] = {
        {"Other", "grey"}, {"User", "yellow"},         {"Kernel", "orange"},
        {"JIT", "green"},  {"Blocked", "transparent"}, {"Runnable", "lightblue"},
    };
    json_t *list = json_array();
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        json_append(list, json_pack("{ss ss s[s]}", "name", categories[i][0], "color",
                                    categories[i][1], "subcategories", "Other"));
    return list;
}

static json_t *describe_marker_field(const char *key, const char *label)
{
    return json_pack("{ss ss ss sb}", "key", key, "label", label, "format", "string", "searchable",
                     true);
}

static json_t *describe_profile(const struct tracks *tracks, const struct recording_info *info)
{
    uint64_t start = info->wall_time ? info->wall_time + tracks->start - info->clock_time : 0;
    json_t *waits =
        json_pack("{ss ss s[ss] s[oo]}", "name", "Wait", "tableLabel", "{marker.data.waker}",
                  "display", "marker-chart", "marker-table", "data",
                  describe_marker_field("state", "State"), describe_marker_field("waker", "Waker"));
    json_t *units = tracks->has_counts ? NULL
                                       : json_pack("{ss ss ss}", "time", "ms", "eventDelay", "ms",
                                                   "threadCPUDelta", "ns");
    return json_pack(
        "{si si so so so si si sb sb so s[o] so*}", "version", 27, "preprocessedProfileVersion", 47,
        "product", json_sprintf("perf: %s", tracks->event ? tracks->event : "waits"), "interval",
        milliseconds(tracks->interval), "startTime", milliseconds(start), "processType", 0,
        "stackwalk", 1, "symbolicated", true, "usesOnlyOneStackType", true, "categories",
        describe_categories(), "markerSchema", waits, "sampleUnits", units);
}

bool export_firefox(struct text_writer *writer, struct session *session,
                    const struct replay_options *options, struct tally *tally, struct error *error)
{
    AUTO(tracks_free) struct tracks tracks = {0};
    if (!tracks_read(&tracks, session, options, BY_LINE, tally, error))
        return false;
    text_add(&writer->text, "{\"meta\":");
    text_add_precise_json(&writer->text, describe_profile(&tracks, session->info), DIGITS);
    text_add(&writer->text, ",\"libs\":[],\"pages\":[],\"threads\":[");
    if (!text_writer_add_items(
            writer, (struct text_items){tracks.threads.count, add_thread, &tracks}, error))
        return false;
    text_add(&writer->text, "\n]}\n");
    return text_writer_flush(writer, error);
}
