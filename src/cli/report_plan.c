#include "cli/report_plan.h"

#include "base/lines.h"
#include "cli/graph_flag.h"
#include "cli/mem.h"
#include "perfdata/branch_stack.h"
#include "query/branch_counts.h"
#include "query/branch_ipc.h"
#include "unwind/stack.h"

static bool read_graph_flags(struct report_plan *plan, struct error *error)
{
    const struct report_settings *settings = plan->settings;
    struct report_style *style = &plan->style;
    style->graph = (struct graph_style){.threshold = 0.5, .separator = settings->separator};
    if (settings->percent_limit) {
        if (!parse_percentage(settings->percent_limit, &style->percent_limit))
            return usage_failure(error, "--percent-limit: '%s' is not a number from 0 to 100",
                                 settings->percent_limit);
        style->graph.threshold = style->percent_limit;
    }
    plan->rows.callee_first = settings->no_children && !same_string(settings->call_graph, "");
    if (settings->branch_history) {
        plan->rows.callee_first = true;
        plan->rows.graph_key = GRAPH_BY_ADDRESS;
    }
    if (settings->call_graph &&
        !graph_flag_parse(settings->call_graph, &style->graph, &plan->rows, error))
        return false;
    if (settings->inverted)
        plan->rows.callee_first = false;
    return true;
}

static bool read_widths(struct report_plan *plan, struct error *error)
{
    enum { WIDEST = 4096 };
    array_each (item, &plan->settings->widths) {
        uint64_t width;
        if (!parse_decimal(span_of_string(*item), &width) || width > WIDEST)
            return usage_failure(error, "--column-widths: '%s' is not a number from 0 to %d", *item,
                                 WIDEST);
        array_push(&plan->style.widths, (uint32_t)width);
    }
    return true;
}

/* As in perf, a bare number is in nanoseconds. */
static bool parse_quantum(const char *text, uint64_t *quantum, struct error *error)
{
    static const struct {
        const char *name;
        uint64_t per_second;
    } units[] = {{"s", 1}, {"ms", 1000}, {"us", 1000000}, {"ns", 1000000000}, {"", 1000000000}};
    text = text ? text : "100ms";
    size_t digits = strspn(text, "0123456789.");
    struct span unit = span_trimmed(span_of_string(text + digits));
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (span_is(unit, units[i].name) &&
            parse_time((struct span){(const uint8_t *)text, digits}, quantum) &&
            (*quantum /= units[i].per_second))
            return true;
    return usage_failure(error, "--time-quantum %s: expected a length such as 1s, 10ms or 50us",
                         text);
}

bool report_plan_read_flags(struct report_plan *plan, struct error *error)
{
    const struct report_settings *settings = plan->settings;
    const char *whole = settings->percentage ? settings->percentage : "absolute";
    if (!same_string(whole, "absolute") && !same_string(whole, "relative"))
        return usage_failure(error, "--percentage: '%s' is neither absolute nor relative", whole);
    if (same_string(settings->separator, ".") || same_string(settings->separator, ""))
        return usage_failure(error, "--field-separator: use something that numbers do not hold, "
                                    "such as a comma");
    plan->rows.relative = same_string(whole, "relative");
    plan->fields.full_source_path = settings->full_source_path;
    plan->rows.hide_unresolved = settings->hide_unresolved;
    plan->style = (struct report_style){
        .separator = settings->separator,
        .time = plan->invocation->replay.filter.time,
        .quiet = plan->invocation->quiet,
        .colour = invocation_wants_colour(plan->invocation),
    };
    plan->rows.hierarchy = settings->hierarchy;
    plan->rows.exclude_other = settings->exclude_other;
    plan->rows.symbol_filter = settings->symbol_filter;
    plan->fields.nanoseconds = settings->nanoseconds;
    const char *parent = settings->parent ? settings->parent : "^sys_|^do_page_fault";
    return read_graph_flags(plan, error) && read_widths(plan, error) &&
           parse_quantum(settings->time_quantum, &plan->fields.time_quantum, error) &&
           pattern_compile(&plan->fields.parent, "--parent", &parent, 1, error) &&
           pattern_compile(&plan->ignored_callees, "--ignore-callees", &settings->ignore_callees,
                           settings->ignore_callees != NULL, error);
}

static bool any_event(const struct recording *recording, bool (*test)(const struct event *event))
{
    for (size_t i = 0; recording && i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if (!event_is_auxiliary(event) && test(event))
            return true;
    }
    return false;
}

static bool has_stack_copies(const struct event *event)
{
    return event->attr.sample_type & SAMPLE_STACK_USER;
}

static bool is_grouped(const struct event *event)
{
    return event->leader && event->leader != event;
}

static bool check_keys(const struct report_plan *plan, const struct recording *recording,
                       struct error *error)
{
    array_each (item, &plan->order.keys) {
        const struct field *key = *item;
        if (key->needs & NEEDS_BRANCH && !plan->counting.branches)
            return failure(error, "--sort %s needs branches; record with perf record -b",
                           key->name ? key->name : key->sort_names);
        /* As in perf, an unknown CPU is a value too. */
        bool may_lack = plan->invocation->inputs.count > 1 || key->sample_type == SAMPLE_CPU;
        if (!may_lack && !field_check(key, recording, "--sort", error))
            return false;
    }
    return plan->order.keys.count || !plan->rows.hierarchy ||
           usage_failure(error, "--hierarchy needs a key; add one, as in --sort comm,dso,sym");
}

/* A filter with one value makes its column needless, unless no other column would be left. */
static void elide_columns(struct report_plan *plan)
{
    const struct filter_options *filter = &plan->invocation->replay.filter;
    const struct {
        const char *key;
        const char *label;
        const string_list *values;
    } filters[] = {
        {"dso", "dso", &filter->dsos},
        {"comm", "comm", &filter->comms},
        {"sym", "symbol", &filter->symbols},
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        int key = sort_order_find(&plan->order, filters[i].key);
        const string_list *values = filters[i].values;
        /* Either end of a branch may have passed. */
        if (key < 0 || values->count != 1 || (plan->counting.branches && values != &filter->comms))
            continue;
        text_format(&plan->remarks, "# %s: ", filters[i].label);
        text_add_printable(&plan->remarks, values->items[0], strlen(values->items[0]));
        text_add_char(&plan->remarks, '\n');
        array_push(&plan->style.elided, plan->order.keys.items[key]);
    }
    if (plan->style.elided.count == plan->order.keys.count)
        plan->style.elided.count = 0;
}

static bool make_order(struct report_plan *plan, const struct recording *recording,
                       struct error *error)
{
    const struct report_settings *settings = plan->settings;
    struct sort_request request = {
        .sort = &settings->sort,
        .fields = &settings->fields,
        .usual_keys =
            plan->counting.branches ? "comm,dso_from,symbol_from,symbol_to,cycles" : "comm,dso,sym",
        .added_key = settings->parent || settings->exclude_other ? "parent" : NULL,
        .children = plan->rows.children,
        .show_samples = settings->show_samples,
        .show_period = settings->show_period,
        .raw_trace = settings->raw_trace,
        .recording = recording,
    };
    if (settings->branch_history)
        request.usual_keys = "srcline,sym,dso";
    if (settings->mem_mode && !plan_memory_mode(plan, &request, error))
        return false;
    plan->rows.order = &plan->order;
    return sort_order_make(&plan->order, &request, error) && check_keys(plan, recording, error);
}

bool report_plan_choose(struct report_plan *plan, const struct recording *recording,
                        struct error *error)
{
    const struct report_settings *settings = plan->settings;
    struct histogram_options *rows = &plan->rows;
    bool recorded = any_event(recording, event_has_branches);
    const char *flag = settings->branch_stack ? "--branch-stack" : NULL;
    bool of_samples = settings->branch_history || settings->total_cycles;
    if (of_samples)
        flag = settings->total_cycles ? "--total-cycles" : "--branch-history";
    if (flag && !recorded)
        return failure(
            error,
            "%s: %s has no branches; record with perf record -b, or for a trace add --itrace=il",
            flag, plan->invocation->inputs.items[0]);
    plan->counting.branches =
        !of_samples &&
        (settings->branch_stack || (recorded && !settings->no_branch_stack && !settings->mem_mode &&
                                    !any_event(recording, has_stack_copies)));
    /* A later recording may have stacks. */
    bool stacks = !plan->counting.branches && (plan->invocation->inputs.count > 1 || !recording ||
                                               any_event(recording, event_has_stacks));
    stacks = !settings->total_cycles && (stacks || settings->branch_history);
    rows->children = stacks && !settings->no_children && !settings->hierarchy && !of_samples;
    rows->graphs = stacks && plan->style.graph.layout != GRAPH_NONE;
    rows->jobs = plan->invocation->out.jobs;
    if (settings->no_group || plan->invocation->replay.filter.events.count)
        rows->grouping = GROUP_NONE;
    else if (settings->group && !any_event(recording, is_grouped))
        rows->grouping = GROUP_ALL;
    if (!make_order(plan, recording, error))
        return false;
    elide_columns(plan);

    plan->fields.parent_is_outermost = !rows->callee_first;
    plan->fields.unknown_with_object = sort_order_find(&plan->order, "dso") < 0;
    plan->counting.field_options = &plan->fields;
    plan->counting.only_recorded_stacks = !settings->branch_history;
    plan->counting.stacks = settings->ignore_callees;
    plan->counting.ignored_callees = settings->ignore_callees ? &plan->ignored_callees : NULL;
    histogram_requirements(rows, &plan->counting);
    plan->counting.stacks &= stacks;
    plan->counting.branch_history = settings->branch_history;
    bool shows_ipc = sort_order_find(&plan->order, "ipc_lbr") >= 0;
    if (shows_ipc && !recorded)
        return failure(error, "--sort ipc_lbr needs branches; record with perf record -b");
    plan->counting.keep_code |= shows_ipc;
    if (of_samples || shows_ipc)
        block_requirements(&plan->counting);
    plan->counting.sample_detail |= settings->total_cycles ? BY_LINE : 0;
    plan->invocation->replay.keep_unselected = true;
    return true;
}

void report_plan_settle(struct report_plan *plan, const struct profile *profile)
{
    const struct report_settings *settings = plan->settings;
    struct notes *notes = invocation_notes(plan->invocation);
    if (sort_order_find(&plan->order, "ipc_lbr") >= 0)
        profile_describe_ipc(profile, &plan->fields.ipc_texts, &plan->order.arena);
    bool has_stacks = false, has_tracepoints = false;
    array_each (event, &profile->events) {
        has_stacks |= (*event)->has_stacks;
        has_tracepoints |= (*event)->total.samples && (*event)->attr.type == EVENT_TRACEPOINT;
    }
    if (has_tracepoints && !settings->sort.count && !settings->fields.count)
        notes_add(notes,
                  "a tracepoint's rows say where it fired; for what it recorded, add -s trace, "
                  "or sort by one of its fields");
    if (has_stacks || plan->counting.branches || settings->branch_history)
        return;
    if (settings->call_graph && plan->style.graph.layout != GRAPH_NONE)
        notes_add(notes, "there are no call stacks to draw; record with perf record -g");
    if (plan->rows.children)
        sort_order_drop(&plan->order, MEASURE_CHILDREN);
    plan->rows.children = plan->rows.graphs = false;
}

void report_plan_free(struct report_plan *plan)
{
    sort_order_free(&plan->order);
    pattern_free(&plan->fields.parent);
    table_free(&plan->fields.ipc_texts);
    pattern_free(&plan->ignored_callees);
    profile_options_free(&plan->counting);
    array_free(&plan->style.elided);
    array_free(&plan->style.widths);
    text_free(&plan->memory_keys);
    text_free(&plan->remarks);
}
