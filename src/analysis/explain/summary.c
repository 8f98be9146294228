/* The whole recording: how much is named, and each problem by weight. */
#include "analysis/explain/facts.h"
#include "resolve/anonymous.h"
#include "resolve/binary.h"
#include "resolve/remedy.h"
#include "unwind/stack.h"

/* The largest copy of the stack that fits in a record. */
enum { STACK_COPY_LIMIT = 65528 };

/* Samples in an object, or in one anonymous mapping. */
struct hits {
    struct object *object;
    const struct mapping *mapping;
    int32_t pid;
    uint64_t samples;
};

struct hit_counts {
    struct resolver *resolver;
    struct table hits;           /* by object, or by a hash that adds the mapping */
    uint64_t copies_cut_at_page; /* short copies of the stack that no larger size would help */
    struct arena arena;
};

struct survey {
    struct session *session;
    struct hit_counts counts;
    struct table hottest_mappings; /* by object */
};

/* mprotect() records one place many times. */
static uint64_t hash_of_place(const struct mapping *mapping)
{
    uint64_t hash = mapping->replaced ? hash_of_place(mapping->replaced) : 0;
    hash = hash_mix(hash_mix(hash, mapping->start), mapping->end);
    return hash_mix(hash_mix(hash, mapping->offset), (uintptr_t)mapping->backing);
}

static void add_hits(struct hit_counts *counts, struct hits more)
{
    uint64_t key = (uintptr_t)more.object;
    if (more.mapping)
        key = hash_mix(hash_mix(key, hash_of_place(more.mapping)), (uint32_t)more.pid);
    struct hits *hits = table_get(&counts->hits, key);
    if (hits) {
        hits->samples += more.samples;
        return;
    }
    for (const struct mapping **link = &more.mapping; *link;) {
        struct mapping *copy = ARENA_CLONE(&counts->arena, *link);
        *link = copy;
        link = &copy->replaced;
    }
    table_add(&counts->hits, key, ARENA_CLONE(&counts->arena, &more));
}

static void free_counts(struct hit_counts *counts)
{
    table_free(&counts->hits);
    arena_free(&counts->arena);
}

static void *start_worker(void *context, struct lookup *lookup)
{
    (void)context;
    struct hit_counts *counts = NEW(struct hit_counts);
    counts->resolver = lookup_resolver(lookup);
    return counts;
}

static void count_anonymous(struct hit_counts *counts, const struct view *view,
                            const struct stack_entry *entry)
{
    if (entry->frame->missing != REASON_ANONYMOUS_CODE)
        return;
    const struct mapping *mapping = regions_find(view->user->regions, entry->address);
    if (mapping)
        add_hits(counts, (struct hits){entry->frame->object, mapping, view->task->pid, 1});
}

static void count_sample(void *worker, const struct named_sample *sample)
{
    struct hit_counts *counts = worker;
    /* Problems of debug information show only once it has been asked. */
    frame_source(counts->resolver, sample->frame);
    add_hits(counts, (struct hits){.object = sample->frame->object, .samples = 1});
    count_anonymous(counts, &sample->view, &(struct stack_entry){sample->fields.ip, sample->frame});
    counts->copies_cut_at_page +=
        sample->end.reason == REASON_STACK_COPY_SHORT &&
        stack_copy_met_absent_page(resolver_context(counts->resolver)->arch, &sample->fields);
    for (size_t i = 1; i < sample->depth; i++)
        count_anonymous(counts, &sample->view, &sample->stack[i]);
}

static void finish_worker(void *context, void *worker)
{
    struct survey *survey = context;
    struct hit_counts *counts = worker;
    const struct hits *hits;
    for (size_t at = 0; (hits = table_next(&counts->hits, &at));)
        add_hits(&survey->counts, *hits);
    survey->counts.copies_cut_at_page += counts->copies_cut_at_page;
    free_counts(counts);
    free(counts);
}

static bool is_hotter(const struct hits *a, const struct hits *b)
{
    int order = ORDER(a->samples, b->samples);
    if (!order)
        order = ORDER(b->pid, a->pid);
    if (!order)
        order = ORDER(b->mapping->start, a->mapping->start);
    if (!order)
        order = ORDER(b->mapping->end, a->mapping->end);
    return order ? order > 0 : a->mapping->replaced && !b->mapping->replaced;
}

static void find_hottest_mappings(struct survey *survey)
{
    struct hits *hits;
    for (size_t at = 0; (hits = table_next(&survey->counts.hits, &at));) {
        const struct hits *best = table_get(&survey->hottest_mappings, (uintptr_t)hits->object);
        if (hits->mapping && (!best || is_hotter(hits, best)))
            table_put(&survey->hottest_mappings, (uintptr_t)hits->object, hits);
    }
}

static const char *remedy_for(enum reason reason, const struct object *object)
{
    if (reason < REASON_DEBUG_FILE_MISSING || remedy_for_runtime(object, reason))
        return object_remedy(object, reason);
    /* What an object knows is how to get its file, which also has its unwind data. */
    const struct search *search = object && !object->in_kernel ? object->search : NULL;
    bool needs_file = reason == REASON_NO_UNWIND_DATA;
    return needs_file && search && search->failure ? object_remedy(object, search->failure)
                                                   : reason_remedy(reason);
}

static json_t *entry_of(enum reason reason, const struct object *object, const char *unit,
                        uint64_t count)
{
    json_t *entry = json_object();
    set_reason(entry, "reason", reason);
    json_set(entry, unit, json_count(count));
    set_identity(entry, object, reason);
    set_string(entry, "meaning", reason_meaning(reason));
    set_string(entry, "remedy", remedy_for(reason, object));
    return entry;
}

static json_t *problem_entry(const struct survey *survey, const struct problem *problem)
{
    json_t *entry = entry_of(problem->reason, problem->object, "samples", problem->samples);
    json_set(entry, "lowest", json_address(problem->lowest));
    json_set(entry, "highest", json_address(problem->highest));
    json_set(entry, "pid", json_integer(problem->pid));
    const struct hits *hottest = table_get(&survey->hottest_mappings, (uintptr_t)problem->object);
    bool lacks_file =
        problem->reason == REASON_ANONYMOUS_CODE || problem->reason == REASON_NO_UNWIND_DATA;
    if (hottest && lacks_file && wants_hint(problem->object))
        set_hint_remedy(entry, "remedy", hottest->mapping, hottest->pid);
    return entry;
}

static json_t *problem_entries(const struct survey *survey, const problem_list *problems)
{
    json_t *list = json_array();
    array_each (problem, problems)
        json_append(list, problem_entry(survey, problem));
    return list;
}

static void set_stack_copy_remedy(json_t *entry, const struct survey *survey, uint64_t samples)
{
    if (survey->counts.copies_cut_at_page > samples / 2) {
        set_string(entry, "remedy",
                   "the copy stops at a page of the stack that was not in memory, so record with "
                   "perf record -g, which needs frame pointers");
        return;
    }
    const struct recording *recording = survey->session->recording;
    uint32_t size = 0;
    for (size_t i = 0; i < recording_event_count(recording); i++)
        size = MAX(size, recording_event(recording, i)->attr.user_stack_size);
    const char *advice =
        size < STACK_COPY_LIMIT
            ? "record with perf record --call-graph dwarf,65528"
            : "that is the most, so record with perf record -g, which needs frame pointers";
    json_set(entry, "remedy", json_sprintf("%" PRIu32 " bytes were copied; %s", size, advice));
}

/* These say nothing about the code in which the stack happened to end. */
static bool is_general_end(enum reason reason)
{
    return reason == REASON_STACK_COMPLETE || reason == REASON_STACK_AS_RECORDED ||
           reason == REASON_STACK_COPY_SHORT || reason == REASON_MAX_STACK;
}

static int compare_weights(const void *left, const void *right)
{
    const struct problem *a = left;
    const struct problem *b = right;
    int order = ORDER(b->samples, a->samples);
    if (!order)
        order = ORDER(a->reason, b->reason);
    if (!order)
        order = object_compare(a->object, b->object);
    return order ? order : ORDER(a->pid, b->pid);
}

static json_t *stack_end_entries(const struct survey *survey, const problem_list *ends)
{
    AUTO_ARRAY problem_list merged = {0};
    uint64_t general[REASON_COUNT] = {0};
    array_each (end, ends) {
        if (is_general_end(end->reason))
            general[end->reason] += end->samples;
        else
            array_push(&merged, *end);
    }
    for (enum reason reason = 0; reason < REASON_COUNT; reason++)
        if (general[reason])
            array_push(&merged, (struct problem){.reason = reason, .samples = general[reason]});
    array_sort(&merged, compare_weights);

    json_t *list = json_array();
    array_each (end, &merged) {
        json_t *entry = is_general_end(end->reason)
                            ? entry_of(end->reason, NULL, "samples", end->samples)
                            : problem_entry(survey, end);
        if (end->reason == REASON_STACK_COPY_SHORT)
            set_stack_copy_remedy(entry, survey, end->samples);
        json_append(list, entry);
    }
    return list;
}

/* A debug file that is merely absent is no problem: most files have none. */
static enum reason debug_problem(struct object *object, const char **detail)
{
    uint64_t bias;
    struct binary *binary = object_binary(object, &bias);
    struct debug_info *info = binary ? binary_debug_info(binary) : NULL;
    *detail = NULL;
    if (info)
        return debug_info_problem(info, detail);
    const struct search *search = object_debug_search(object);
    return search && search->failure == REASON_FILE_DAMAGED ? search->failure : REASON_NONE;
}

static json_t *debug_info_entries(const struct survey *survey)
{
    AUTO_ARRAY problem_list problems = {0};
    const char *detail;
    AUTO_ARRAY object_list objects = resolver_objects(survey->session->resolver);
    array_each (object, &objects) {
        const struct hits *hits = table_get(&survey->counts.hits, (uintptr_t)*object);
        enum reason reason = debug_problem(*object, &detail);
        if (reason)
            array_push(&problems, (struct problem){reason, *object, hits ? hits->samples : 0});
    }
    array_sort(&problems, compare_weights);

    json_t *list = json_array();
    array_each (problem, &problems) {
        json_t *entry = entry_of(problem->reason, problem->object, "samples", problem->samples);
        debug_problem((struct object *)problem->object, &detail);
        set_string(entry, "detail", detail);
        json_t *searched = json_array();
        add_search_steps(searched, object_debug_search(problem->object));
        json_set(entry, "searched", searched);
        json_append(list, entry);
    }
    return list;
}

static json_t *gap_entries(const struct trace *trace)
{
    size_t count = 0;
    const struct trace_gap *gaps = trace ? trace_gaps(trace, &count) : NULL;
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *entry = entry_of(gaps[i].reason, gaps[i].object, "gaps", gaps[i].count);
        set_string(entry, "remedy", gaps[i].remedy);
        json_append(list, entry);
    }
    return list;
}

static json_t *placement_entry(const char *hint)
{
    AUTO(arena_free) struct arena arena = {0};
    json_t *entry = json_object();
    set_hint(entry, printable(&arena, hint));
    return entry;
}

static json_t *summary_of(struct survey *survey, const struct tally *tally)
{
    struct session *session = survey->session;
    struct recording_progress progress = recording_progress(session->recording);
    json_t *summary = json_object();
    set_string(summary, "recording", session->info->path);
    set_string(summary, "arch", session->arch ? session->arch->name : session->info->arch);
    json_set(summary, "samples", json_count(tally->samples));
    json_set(summary, "named", json_count(tally->named));
    json_set(summary, "unverified", json_count(tally->unverified));
    json_set(summary, "unnamed", json_count(tally->samples - tally->named));
    json_set(summary, "malformed", json_count(tally->malformed));
    json_set(summary, "lost", json_count(progress.lost_samples));
    json_set(summary, "salvaged", json_boolean(progress.salvaged));
    json_set(summary, "problems", problem_entries(survey, &tally->unnamed));
    json_set(summary, "doubts", problem_entries(survey, &tally->doubts));
    json_set(summary, "callers", problem_entries(survey, &tally->unnamed_callers));
    json_set(summary, "stack_ends", stack_end_entries(survey, &tally->stack_ends));
    json_set(summary, "debug_info", debug_info_entries(survey));
    json_set(summary, "gaps", gap_entries(session->trace));

    json_t *placements = json_array();
    array_each (hint, anonymous_code_found_hints(resolver_anonymous_code(session->resolver)))
        json_append(placements, placement_entry(*hint));
    json_set(summary, "placements", placements);

    notes_sort(&session->notes);
    set_strings(summary, "warnings", &session->notes.lines);
    return summary;
}

json_t *explain_summary(struct session *session, const struct replay_options *options,
                        struct tally *tally, struct error *error)
{
    struct survey survey = {.session = session};
    struct replay_options thorough = *options;
    thorough.stacks = thorough.count_callers = thorough.brief_views = true;
    thorough.shows_branch_names = true;
    struct sink sink = {.context = &survey,
                        .start_worker = start_worker,
                        .sample = count_sample,
                        .finish_worker = finish_worker};
    json_t *summary = NULL;
    if (replay(session, &thorough, &sink, tally, error)) {
        find_hottest_mappings(&survey);
        summary = summary_of(&survey, tally);
    }
    free_counts(&survey.counts);
    table_free(&survey.hottest_mappings);
    return summary;
}
