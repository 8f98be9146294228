/*
 * DuckDB sums the rows that the profile does not tell apart. Each sum then becomes a sample with
 * made-up frames, so that filters and counting are those of a recording.
 */
#include "analysis/sql/parquet_profile.h"

#include "analysis/sql/samples.h"
#include "base/lines.h"
#include "query/counter.h"
#include "query/stack_kind.h"
#include "space/cgroups.h"

#include <ctype.h>

enum {
    EVENT,
    COMM,
    PID,
    TID,
    CPU,
    TIME,
    CGROUP,
    SYM,
    DSO,
    STACK,
    STACK_DSO,
    STACK_KIND,
    END_REASON,
    KEYS
};
enum { SAMPLES = KEYS, PERIOD, COLUMN_COUNT };

static const struct {
    const char *name;
    const char *type;
} columns[COLUMN_COUNT] = {
    {"event", "VARCHAR"},     {"comm", "VARCHAR"},        {"pid", "BIGINT"},
    {"tid", "BIGINT"},        {"cpu", "BIGINT"},          {"time", "BIGINT"},
    {"cgroup", "VARCHAR"},    {"sym", "VARCHAR"},         {"dso", "VARCHAR"},
    {"stack", "VARCHAR[]"},   {"stack_dso", "VARCHAR[]"}, {"stack_kind", "VARCHAR"},
    {"stack_end", "VARCHAR"}, {"samples", "BIGINT"},      {"period", "BIGINT"},
};

struct loader {
    struct profile *profile;
    struct database database;
    struct sql_rows rows;
    bool has[COLUMN_COUNT];
    struct filter filter;
    struct lookup lookup; /* it has no resolver, and no frame of ours needs one */
    struct selector *selector;
    struct counter *counter;

    struct interner strings, objects, frames;
    struct table events; /* by name */
    struct kernel_space kernel;
    struct user_space user;
    stack_list stack;
    struct text scratch;
    struct arena arena;
};

static void loader_free(struct loader *loader)
{
    if (loader->selector)
        selector_destroy(loader->selector);
    if (loader->counter)
        counter_destroy(loader->counter);
    sql_rows_free(&loader->rows);
    database_close(&loader->database);
    filter_free(&loader->filter);
    interner_free(&loader->strings);
    interner_free(&loader->objects);
    interner_free(&loader->frames);
    table_free(&loader->events);
    array_free(&loader->stack);
    text_free(&loader->scratch);
    arena_free(&loader->arena);
}

static const char *name_of(struct loader *loader, struct span raw, const char *otherwise)
{
    if (!raw.data)
        return intern_string(&loader->strings, otherwise);
    loader->scratch.size = 0;
    text_add_printable(&loader->scratch, raw.data, raw.size);
    return intern_string(&loader->strings, text_string(&loader->scratch));
}

static struct object *object_of(struct loader *loader, const char *name, int letter)
{
    static const struct object_ops no_ops;
    const struct frame_kind *kind = frame_kinds;
    while (kind->letter != letter && kind + 1 < frame_kinds + COUNT_OF(frame_kinds))
        kind++;
    struct made_object {
        const char *name;
        const struct frame_kind *kind;
        struct object object;
    } model = {
        name, kind, {&no_ops, kind->object, .path = name, .name = name, .recorded_path = name}};
    model.object.in_kernel = kind->mark == 'k' || kind->mark == 'g';
    model.object.in_guest = kind->mark == 'g' || kind->mark == 'u';
    model.object.remedy = "run perfatlas explain on the recording that the table was made from";
    struct made_object *made =
        intern(&loader->objects, &model, offsetof(struct made_object, object), sizeof model);
    return &made->object;
}

struct made_frame {
    const char *name;
    struct object *object;
    const struct made_frame *host; /* of an inlined call */
    uint64_t letter;
    /* Not part of the key. */
    struct frame frame; /* as a real frame, with the calls up to this one inlined at it */
    struct frame own;
    struct function function;
};

/* The real frame, with this call innermost among those inlined at it if it has a `host`. */
static struct made_frame *frame_of(struct loader *loader, const struct made_frame *host,
                                   const char *name, struct object *object, char letter)
{
    struct made_frame model = {name, object, host, (uint8_t)letter};
    struct made_frame *made =
        intern(&loader->frames, &model, offsetof(struct made_frame, frame), sizeof model);
    if (made->frame.source)
        return made;
    uint32_t id = interned_id(made);
    made->function =
        (struct function){name,   strlen(name), name,
                          object, .id = id,     .inlined_in = host ? host->frame.function : NULL};
    made->own = (struct frame){id, .in_kernel = object->in_kernel, .object = object,
                               .function = &made->function};
    if (isupper((uint8_t)letter) && name[0] == '[') {
        made->own.function = NULL;
        made->own.missing = letter == 'H' ? REASON_HYPERVISOR_CODE : REASON_NO_SYMBOLS;
    }
    const struct frame_source *outer = host ? host->frame.source : NULL;
    size_t count = outer ? outer->count + 1 : 1;
    struct frame_source *source =
        arena_new(&loader->arena, 1, sizeof *source + count * sizeof *source->lines);
    source->count = count;
    source->lines[0].frame = &made->own;
    if (outer)
        memcpy(source->lines + 1, outer->lines, outer->count * sizeof *outer->lines);
    memcpy(&made->frame, host ? &host->frame : &made->own, sizeof made->frame);
    made->frame.id = id;
    made->frame.source = source;
    return made;
}

/* Returns the kind of its innermost real frame. */
static char read_stack(struct loader *loader)
{
    enum { INLINE_DEPTH_LIMIT = 256 };
    const struct sql_rows *rows = &loader->rows;
    struct span kinds = sql_text(rows, STACK_KIND);
    const struct made_frame *made = NULL;
    char real_letter = 'u';
    loader->stack.count = 0;
    for (size_t i = sql_list_count(rows, STACK); i--;) {
        char letter = (char)(i < kinds.size ? kinds.data[i] : 'u');
        const char *name = name_of(loader, sql_list_text(rows, STACK, i), "[unknown]");
        if (letter == INLINED_LETTER && made && made->frame.source->count < INLINE_DEPTH_LIMIT) {
            made = frame_of(loader, made, name, made->object, letter);
            loader->stack.count--;
        } else {
            const char *object = name_of(loader, sql_list_text(rows, STACK_DSO, i), "[unknown]");
            made = frame_of(loader, NULL, name, object_of(loader, object, tolower((uint8_t)letter)),
                            letter);
            real_letter = letter;
        }
        array_push(&loader->stack, (struct stack_entry){0, &made->frame});
    }
    for (size_t low = 0, high = loader->stack.count; low + 1 < high; low++) {
        struct stack_entry outer = loader->stack.items[low];
        loader->stack.items[low] = loader->stack.items[--high];
        loader->stack.items[high] = outer;
    }
    return real_letter;
}

static const struct frame *read_own_frame(struct loader *loader, char letter)
{
    /* Without its callers' objects, a function would have one row as a leaf and one as a caller. */
    bool has_objects = !loader->stack.count || loader->has[STACK_DSO];
    if (loader->stack.count && (sql_is_null(&loader->rows, SYM) || !has_objects))
        return loader->stack.items[0].frame;
    const char *name = name_of(loader, sql_text(&loader->rows, SYM), "[unknown]");
    const char *object = name_of(loader, sql_text(&loader->rows, DSO), "[unknown]");
    int kind = tolower((uint8_t)letter);
    letter = (char)(same_string(name, "[unknown]") ? toupper(kind) : kind);
    return &frame_of(loader, NULL, name, object_of(loader, object, kind), letter)->frame;
}

static const struct event *read_event(struct loader *loader)
{
    const char *name = name_of(loader, sql_text(&loader->rows, EVENT), "samples");
    struct event *event = table_get(&loader->events, (uintptr_t)name);
    if (event)
        return event;
    event = ARENA_NEW(&loader->arena, struct event);
    *event = (struct event){(uint32_t)loader->events.count, name};
    event->attr =
        (struct event_attr){EVENT_RAW, .config = hash_string(name),
                            .sample_type = SAMPLE_IP | (loader->has[STACK] ? SAMPLE_CALLCHAIN : 0)};
    table_add(&loader->events, (uintptr_t)name, event);
    counter_add_event(loader->counter, event, profile_add_event(loader->profile, event));
    return event;
}

static enum reason read_stack_end(const struct loader *loader)
{
    struct span word = sql_text(&loader->rows, END_REASON);
    for (enum reason reason = REASON_NONE + 1; word.size && reason < REASON_COUNT; reason++)
        if (span_is(word, reason_word(reason)))
            return reason;
    return REASON_NONE;
}

static uint64_t read_cgroup(struct loader *loader)
{
    const char *path = name_of(loader, sql_text(&loader->rows, CGROUP), NULL);
    uint64_t id = path ? interned_id(path) + UINT64_C(1) : 0;
    if (path && !cgroup_path(loader->kernel.cgroups, id))
        loader->kernel.cgroups = cgroups_with(&loader->arena, loader->kernel.cgroups, id, path);
    return id;
}

static void count_row(struct loader *loader, uint64_t sequence, bool keep_unselected)
{
    const struct sql_rows *rows = &loader->rows;
    struct record record = {.event = read_event(loader),
                            .time = (uint64_t)sql_number(rows, TIME, 0),
                            .cpu = (int32_t)sql_number(rows, CPU, -1)};
    if (!filter_admits(&loader->filter, &record))
        return;
    struct task task = {(int32_t)sql_number(rows, PID, -1), (int32_t)sql_number(rows, TID, -1),
                        name_of(loader, sql_text(rows, COMM), "[all]")};
    int64_t samples = MAX(sql_number(rows, SAMPLES, 1), 1);
    struct named_sample sample = {
        .fields = {record.event, .cpu = record.cpu, .time = record.time,
                   .period = (uint64_t)MAX(sql_number(rows, PERIOD, samples), 0),
                   .cgroup = read_cgroup(loader)},
        .view = {&task, &loader->user, &loader->kernel, record.time},
        .frame = read_own_frame(loader, read_stack(loader)),
        .end = {read_stack_end(loader)},
        .sequence = sequence,
        .repeats = (uint64_t)samples - 1,
    };
    /* A sample that had no stack was given that of its own address. */
    sample.has_stack = loader->stack.count && (sample.end.reason || !loader->has[END_REASON]);
    sample.stack = loader->stack.items;
    sample.depth = sample.has_stack ? loader->stack.count : 0;
    sample.selected = selector_keeps_sample(loader->selector, &sample) &&
                      (!loader->filter.by_stack || selector_keeps_stack(loader->selector, &sample));
    if (sample.selected || keep_unselected)
        counter_add(loader->counter, &(struct sample_group){{&sample}, 1});
}

static bool find_columns(struct loader *loader, const char *files, const char *path,
                         struct error *error)
{
    AUTO_FREE char *sql = memory_format("DESCRIBE FROM %s", files);
    AUTO(sql_rows_free) struct sql_rows rows = {0};
    if (!sql_run(&loader->database, sql, &rows, error))
        return false;
    while (sql_rows_next(&rows))
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            loader->has[i] |= span_is(sql_text(&rows, 0), columns[i].name);
    return loader->has[SYM] || loader->has[STACK] ||
           failure(error,
                   "%s has neither a column sym nor a column stack; make it with perfatlas "
                   "export --format parquet",
                   path);
}

/* Which keys the sums must keep apart. */
static bool choose_keys(const struct loader *loader, bool *wanted, const char *path,
                        struct error *error)
{
    const struct profile_options *options = &loader->profile->options;
    const struct filter_options *filter = loader->filter.options;
    bool filtered[KEYS] = {[COMM] = filter->comms.count, [PID] = filter->pids.count,
                           [TID] = filter->tids.count,   [CPU] = filter->cpus.count,
                           [TIME] = filter->time,        [CGROUP] = filter->cgroups.count,
                           [DSO] = filter->dsos.count,   [EVENT] = filter->events.count};
    for (size_t i = 0; i < KEYS; i++) {
        if (filtered[i] && !loader->has[i])
            return failure(error, "%s has no column %s to filter by", path, columns[i].name);
        wanted[i] = filtered[i] || i < PID || i >= SYM || (i <= TID && options->by_thread);
    }
    const char *lacking =
        (options->sample_detail | options->stack_detail) & BY_ADDRESS ? "addresses" : NULL;
    array_each (field, &options->fields) {
        size_t i = 0;
        while (i < KEYS && !same_string((*field)->name, columns[i].name))
            i++;
        if (i < KEYS)
            wanted[i] = true;
        else if (!((*field)->needs & NEEDS_STACK))
            lacking = (*field)->name ? (*field)->name : (*field)->sort_names;
    }
    return !lacking || failure(error,
                               "%s is a table, from which this command cannot take %s; ask "
                               "perfatlas query, or give the recordings",
                               path, lacking);
}

static bool sum_rows(struct loader *loader, const string_list *paths, struct error *error)
{
    AUTO_TEXT struct text files = {0};
    sql_add_parquet_files(&files, paths);
    bool wanted[KEYS];
    if (!database_check_parquet(&loader->database, paths, error) ||
        !find_columns(loader, text_string(&files), paths->items[0], error) ||
        !choose_keys(loader, wanted, paths->items[0], error))
        return false;
    AUTO_TEXT struct text sql = {0};
    text_add(&sql, "SELECT ");
    for (size_t i = 0; i < KEYS; i++)
        text_format(&sql, "%s::%s, ", wanted[i] && loader->has[i] ? columns[i].name : "NULL",
                    columns[i].type);
    const char *samples = loader->has[SAMPLES] ? "sum(samples)" : "count(*)";
    text_format(&sql, "%s::BIGINT, %s::BIGINT FROM %s GROUP BY ALL ORDER BY %d", samples,
                loader->has[PERIOD] ? "sum(period)" : samples, text_string(&files), TIME + 1);
    for (size_t i = 0; i < KEYS; i++)
        text_format(&sql, ", %zu", i + 1);
    return sql_run(&loader->database, text_string(&sql), &loader->rows, error);
}

bool count_parquet_files(struct profile *profile, const string_list *paths,
                         const struct filter_options *filter, bool keep_unselected, unsigned jobs,
                         struct error *error)
{
    AUTO(loader_free) struct loader loader = {profile};
    if (!database_open(&loader.database, jobs, paths->items[0], error) ||
        !filter_compile(&loader.filter, filter, NULL, error) || !sum_rows(&loader, paths, error))
        return false;
    bool with_inlined = has_detail(profile->options.stack_detail, BY_INLINED_CALLS);
    loader.selector = selector_create(&loader.filter, &loader.lookup, NULL, with_inlined);
    loader.counter = counter_create(profile, &(profile_event_list){0}, &loader.lookup, NULL);
    for (uint64_t sequence = 0; sql_rows_next(&loader.rows); sequence++)
        count_row(&loader, sequence, keep_unselected);
    counter_flush(loader.counter);
    selector_destroy(loader.selector);
    loader.selector = NULL;

    AUTO_TEXT struct text why_empty = {0};
    filter_explain_emptiness(&loader.filter, &why_empty);
    struct profile_recording table = {intern_string(&profile->sites.strings, paths->items[0])};
    if (why_empty.size)
        table.why_empty = intern_string(&profile->sites.strings, text_string(&why_empty));
    array_push(&profile->recordings, table);
    return true;
}
