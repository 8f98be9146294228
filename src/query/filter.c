#include "query/filter.h"

#include "base/lines.h"
#include "query/event_name.h"

#include <inttypes.h>

#define LIST(name) offsetof(struct filter_options, name)

/* Those of sites come last. */
static const struct condition_kind {
    const char *flag;
    size_t list;
    const char *fields[2];
    bool is_tree; /* values are paths, each of which stands for all below it too */
} kinds[] = {
    {"--pid", LIST(pids), {"pid"}},
    {"--tid", LIST(tids), {"tid"}},
    {"--machine-pid", LIST(machine_pids), {"machine_pid"}},
    {"--comms", LIST(comms), {"comm"}},
    {"--cgroup", LIST(cgroups), {"cgroup"}, true},
    {"--dsos", LIST(dsos), {"dso", "dso_path"}},
    {"--symbols", LIST(symbols), {"sym", "raw_sym"}},
};

/* The flags, in the order in which a sample meets them. */
enum {
    STEP_EVENT,
    STEP_CPU,
    STEP_TIME,
    STEP_CONDITIONS,
    STEP_FOCUS = STEP_CONDITIONS + COUNT_OF(kinds),
    STEP_IGNORE,
    STEP_COUNT,
    KEPT = STEP_COUNT,
};

_Static_assert((int)STEP_COUNT <= (int)FILTER_STEP_LIMIT, "each step has a count");

bool filter_wants_event(const struct filter_options *options, const char *name)
{
    array_each (wanted, &options->events)
        if (event_name_matches(name, *wanted))
            return true;
    return !options->events.count;
}

bool filter_check_events(const struct filter_options *options, const string_list *names,
                         const char *owner, struct error *error)
{
    array_each (wanted, &options->events) {
        AUTO_TEXT struct text known = {0};
        bool found = false;
        array_each (name, names) {
            found |= event_name_matches(*name, *wanted);
            text_format(&known, "%s %s", known.size ? "," : "", *name);
        }
        if (!found && owner)
            return failure(error, "--event %s: %s has no such event; it has%s", *wanted, owner,
                           text_string(&known));
        if (!found)
            return failure(error, "--event %s: no recording has such an event; they have%s",
                           *wanted, text_string(&known));
    }
    return true;
}

static bool check_recorded_events(const struct filter_options *options,
                                  const struct recording *recording, struct error *error)
{
    string_list names = {0};
    for (size_t i = 0; i < recording_event_count(recording); i++)
        array_push(&names, recording_event(recording, i)->name);
    bool found = filter_check_events(options, &names, recording_info(recording)->path, error);
    array_free(&names);
    return found;
}

/* A cgroup's path may be given with or without the slashes at its ends. */
static struct span name_to_match(const struct condition *condition, const char *name)
{
    struct span text = span_of_string(name + (condition->kind->is_tree ? strspn(name, "/") : 0));
    while (condition->kind->is_tree && text.size && text.data[text.size - 1] == '/')
        text.size--;
    return text;
}

static bool add_condition(struct filter *filter, const struct condition_kind *kind,
                          const struct recording *recording, struct error *error)
{
    const string_list *values = (const void *)((const char *)filter->options + kind->list);
    if (!values->count)
        return true;
    array_push(&filter->conditions, (struct condition){kind});
    struct condition *condition = &filter->conditions.items[filter->conditions.count - 1];
    for (size_t i = 0; i < COUNT_OF(kind->fields) && kind->fields[i]; i++)
        condition->fields[i] = field_named(kind->fields[i]);
    if (field_is_number(condition->fields[0]))
        return ranges_parse_numbers(&condition->numbers, values, kind->flag, error);
    array_each (value, values) {
        struct span name = name_to_match(condition, *value);
        AUTO_FREE char *copy = memory_format("%.*s", (int)name.size, name.data);
        table_add(&condition->names, hash_bytes(name.data, name.size),
                  (char *)intern_string(&filter->sites.strings, copy));
    }
    return filter->options->is_of_merge ||
           field_check(condition->fields[0], recording, kind->flag, error);
}

bool filter_compile(struct filter *filter, const struct filter_options *options,
                    const struct recording *recording, struct error *error)
{
    filter->options = options;
    if (recording && !options->is_of_merge && !check_recorded_events(options, recording, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!add_condition(filter, &kinds[i], recording, error))
            return false;
    filter->by_record = options->time || options->cpus.count || options->events.count;
    filter->by_stack = options->focus.count || options->ignore.count;
    filter->by_name = filter->conditions.count || filter->by_stack;
    return pattern_compile(&filter->focus, "--focus", options->focus.items, options->focus.count,
                           error) &&
           pattern_compile(&filter->ignore, "--ignore", options->ignore.items,
                           options->ignore.count, error) &&
           ranges_parse_numbers(&filter->cpus, &options->cpus, "--cpu", error) &&
           (!options->cpus.count || field_check(field_named("cpu"), recording, "--cpu", error)) &&
           (!options->time ||
            ranges_parse_times(&filter->times, options->time,
                               recording ? recording_info(recording) : NULL, error));
}

void filter_free(struct filter *filter)
{
    array_each (condition, &filter->conditions) {
        array_free(&condition->numbers);
        table_free(&condition->names);
    }
    array_free(&filter->conditions);
    array_free(&filter->cpus);
    array_free(&filter->times);
    array_free(&filter->event_answers);
    pattern_free(&filter->focus);
    pattern_free(&filter->ignore);
    site_table_free(&filter->sites);
}

static bool admits_event(struct filter *filter, const struct event *event)
{
    enum { NOT_TRIED, WANTED, UNWANTED };
    uint8_t *answer = array_at(&filter->event_answers, event->index);
    if (*answer == NOT_TRIED)
        *answer = filter_wants_event(filter->options, event->name) ? WANTED : UNWANTED;
    return *answer == WANTED;
}

bool filter_admits(struct filter *filter, const struct record *record)
{
    if (record->time && record->time < OFF_CPU_TOTALS_TIME) {
        if (!filter->first_time)
            ranges_set_origin(&filter->times, filter->first_time = record->time);
        filter->last_time = MAX(filter->last_time, record->time);
    }
    uint64_t *count = &filter->admitted;
    if (record->event && !admits_event(filter, record->event))
        count = &filter->rejected[STEP_EVENT];
    else if (record->cpu >= 0 && !ranges_hold(&filter->cpus, (uint64_t)record->cpu))
        count = &filter->rejected[STEP_CPU];
    else if (record->time && !ranges_hold(&filter->times, record->time))
        count = &filter->rejected[STEP_TIME];
    ++*count;
    return count == &filter->admitted;
}

static void add_seconds(struct text *out, const char *before, uint64_t time)
{
    text_format(out, "%s%" PRIu64 ".%06" PRIu64, before, time / NANOSECONDS_PER_SECOND,
                time % NANOSECONDS_PER_SECOND / 1000);
}

void filter_explain_emptiness(const struct filter *filter, struct text *out)
{
    static const char *const flags[STEP_COUNT] = {
        "--event", "--cpu", "--time", [STEP_FOCUS] = "--focus", [STEP_IGNORE] = "--ignore"};
    if (filter->by_name ? filter->selected : filter->admitted)
        return;
    size_t last = STEP_COUNT;
    uint64_t all = 0;
    for (size_t step = 0; step < STEP_COUNT; step++) {
        all += filter->rejected[step];
        last = filter->rejected[step] ? step : last;
    }
    if (last == STEP_COUNT)
        return;
    text_format(out, "%s keeps none of the %" PRIu64 " %s%s",
                flags[last] ? flags[last] : kinds[last - STEP_CONDITIONS].flag,
                filter->rejected[last],
                filter->options->by_branch ? "samples or branches" : "samples",
                all > filter->rejected[last] ? " that the other filters leave" : "");
    if (last != STEP_TIME)
        return;
    add_seconds(out, "; the recording runs from ", filter->first_time);
    add_seconds(out, " to ", filter->last_time);
    add_seconds(out, ", which is +0 to +", filter->last_time - filter->first_time);
}

struct selector {
    struct filter *filter;
    struct field_subject subject;
    struct site_finder of_samples;
    struct site_finder of_stacks;
    ARRAY(uint8_t) site_steps; /* by id: the step that rejects a site, or KEPT; 0 until tried */
    pattern_memory focused;
    pattern_memory ignored;
    uint64_t rejected[STEP_COUNT];
    uint64_t selected;
};

struct selector *selector_create(struct filter *filter, struct lookup *lookup,
                                 struct unwind_tables *unwind_tables, bool with_inlined)
{
    struct selector *selector = NEW_APART(struct selector);
    selector->filter = filter;
    selector->of_samples = (struct site_finder){&filter->sites, lookup->resolver, unwind_tables};
    selector->of_stacks = selector->of_samples;
    selector->of_stacks.detail = with_inlined ? BY_INLINED_CALLS : 0;
    selector->subject = (struct field_subject){.lookup = lookup, .finder = &selector->of_samples};
    return selector;
}

void selector_destroy(struct selector *selector)
{
    for (size_t step = 0; step < STEP_COUNT; step++)
        selector->filter->rejected[step] += selector->rejected[step];
    selector->filter->selected += selector->selected;
    subject_free(&selector->subject);
    site_finder_free(&selector->of_samples);
    site_finder_free(&selector->of_stacks);
    array_free(&selector->site_steps);
    array_free(&selector->focused);
    array_free(&selector->ignored);
    free(selector);
}

static bool is_name(const void *listed, const void *wanted)
{
    return span_is(*(const struct span *)wanted, listed);
}

static bool is_listed(const struct condition *condition, const char *text)
{
    for (struct span name = name_to_match(condition, text);;) {
        if (table_find(&condition->names, hash_bytes(name.data, name.size), is_name, &name))
            return true;
        if (!condition->kind->is_tree || !name.size)
            return false;
        const uint8_t *slash = memrchr(name.data, '/', name.size);
        name.size = slash ? (size_t)(slash - name.data) : 0;
    }
}

static bool holds(const struct condition *condition, struct field_subject *subject)
{
    for (size_t i = 0; i < COUNT_OF(condition->fields) && condition->fields[i]; i++) {
        const struct field *field = condition->fields[i];
        union value value = field->extract(field, subject);
        if (field_is_number(field))
            return ranges_hold(&condition->numbers, value.number);
        const char *text = field_text(field, value);
        if (text && is_listed(condition, text))
            return true;
    }
    return false;
}

/* The step of the first condition that fails, of those on sites or of the others. */
static unsigned try_conditions(struct selector *selector, bool on_sites)
{
    array_each (condition, &selector->filter->conditions)
        if ((condition->fields[0]->scope == OF_SITE) == on_sites &&
            !holds(condition, &selector->subject))
            return STEP_CONDITIONS + (unsigned)(condition->kind - kinds);
    return KEPT;
}

static unsigned try_frame(struct selector *selector, const struct frame *frame)
{
    const struct filter_options *options = selector->filter->options;
    if (!options->dsos.count && !options->symbols.count)
        return KEPT;
    selector->subject.site = site_of(&selector->of_samples, frame, 0);
    uint8_t *step = array_at(&selector->site_steps, interned_id(selector->subject.site));
    if (!*step)
        *step = (uint8_t)try_conditions(selector, true);
    return *step;
}

static bool conclude(struct selector *selector, unsigned step, bool is_last_test)
{
    if (step != KEPT)
        selector->rejected[step]++;
    selector->selected += step == KEPT && is_last_test;
    return step == KEPT;
}

bool selector_keeps_sample(struct selector *selector, const struct named_sample *sample)
{
    bool by_branch = selector->filter->options->by_branch;
    selector->subject.sample = sample;
    selector->subject.task = sample->view.task;
    unsigned step = try_conditions(selector, false);
    if (step == KEPT && !by_branch)
        step = try_frame(selector, sample->frame);
    return conclude(selector, step, !by_branch && !selector->filter->by_stack);
}

bool selector_keeps_stack(struct selector *selector, const struct named_sample *sample)
{
    const struct filter *filter = selector->filter;
    bool is_focused = !filter->focus.is_set, is_ignored = false;
    for (size_t i = 0; i < MAX(sample->depth, 1); i++) {
        const struct frame *frame = sample->depth ? sample->stack[i].frame : sample->frame;
        for (const struct site *site = site_of(&selector->of_stacks, frame, 0); site;
             site = site->host) {
            is_focused |= pattern_matches(&filter->focus, &selector->focused, site);
            is_ignored |= pattern_matches(&filter->ignore, &selector->ignored, site);
        }
    }
    unsigned step = is_ignored ? STEP_IGNORE : KEPT;
    return conclude(selector, is_focused ? step : STEP_FOCUS, !filter->options->by_branch);
}

bool selector_keeps_branch(struct selector *selector, const struct view *view,
                           const struct branch *branch)
{
    struct lookup *lookup = selector->subject.lookup;
    unsigned step =
        try_frame(selector, lookup_frame(lookup, view, MODE_UNKNOWN, branch->from, false));
    if (step != KEPT) {
        unsigned other =
            try_frame(selector, lookup_frame(lookup, view, MODE_UNKNOWN, branch->to, false));
        step = MAX(step, other);
    }
    return conclude(selector, step, true);
}
