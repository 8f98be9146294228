#include "cli/annotate_flags.h"
#include "cli/graph_flag.h"
#include "cli/load_profile.h"
#include "cli/terminal.h"
#include "output/header.h"
#include "output/report_text.h"
#include "tui/browser.h"
#include "unwind/stack.h"

#include <inttypes.h>

struct report_settings {
    string_list sort;
    const char *call_graph;
    const char *percent_limit;
    const char *percentage;
    const char *separator;
    struct annotate_options annotate;
    bool stdio;
    bool no_children;
    bool inverted;
    bool show_samples;
    bool show_period;
    bool full_source_path;
    bool hide_unresolved;
    bool group;
    bool no_group;
    bool branch_stack;
    bool no_branch_stack;
    bool header;
    bool header_only;
    bool stats;
};

#define SETTING(member) offsetof(struct report_settings, member)

static const struct flag report_flags[] = {
    {"stdio", 0, FLAG_SET, SETTING(stdio), NULL, "print text, also on a terminal"},
    {"tui", 0, FLAG_CLEAR, SETTING(stdio), NULL, NULL},
    {"sort", 's', FLAG_REPEATED, SETTING(sort), "KEYS",
     "one row for each comm, pid, tid, tgid, cpu, dso, sym, srcline or srcfile "
     "(default: comm,dso,sym)"},
    {"children", 0, FLAG_CLEAR, SETTING(no_children), NULL,
     "add callees' shares to their callers' (the default with call stacks)"},
    {"no-children", 0, FLAG_SET, SETTING(no_children), NULL, "show only each row's own share"},
    {"call-graph", 'g', FLAG_OPTIONAL, SETTING(call_graph), "STYLE",
     "graph, fractal, flat, folded or none; a threshold in percent and a limit; caller or callee; "
     "function, address or srcline; percent, period or count (default: graph,0.5,caller)"},
    {"inverted", 'G', FLAG_SET, SETTING(inverted), NULL, "the same as -g caller"},
    {"percent-limit", 0, FLAG_STRING, SETTING(percent_limit), "PERCENT",
     "hide rows and calls below this share"},
    {"percentage", 0, FLAG_STRING, SETTING(percentage), "WHOLE",
     "under filters: absolute (the default), or relative to what they keep"},
    {"show-nr-samples", 'n', FLAG_SET, SETTING(show_samples), NULL, "add a column of samples"},
    {"show-total-period", 0, FLAG_SET, SETTING(show_period), NULL, "add a column of periods"},
    {"field-separator", 't', FLAG_STRING, SETTING(separator), "TEXT", "put this between columns"},
    {"full-source-path", 0, FLAG_SET, SETTING(full_source_path), NULL,
     "show source files with their folders"},
    {"hide-unresolved", 'U', FLAG_SET, SETTING(hide_unresolved), NULL,
     "leave out addresses without a name"},
    {"group", 0, FLAG_SET, SETTING(group), NULL, "show events side by side, even if not grouped"},
    {"no-group", 0, FLAG_SET, SETTING(no_group), NULL, "give each event of a group its own table"},
    {"branch-stack", 'b', FLAG_SET, SETTING(branch_stack), NULL,
     "count recorded branches (the default after perf record -b)"},
    {"no-branch-stack", 0, FLAG_SET, SETTING(no_branch_stack), NULL,
     "count samples, even if they have branches"},
    {"header", 0, FLAG_SET, SETTING(header), NULL, "start with the recording's header"},
    {"header-only", 0, FLAG_SET, SETTING(header_only), NULL, "print only that header"},
    {"stats", 0, FLAG_SET, SETTING(stats), NULL, "count the records of each type"},
    ANNOTATE_FLAGS(SETTING(annotate)),
    {0},
};

/* What the flags and the recordings ask for. */
struct report {
    struct invocation *invocation;
    const struct report_settings *settings;
    session_list sessions;
    struct profile_options counting;
    struct histogram_options rows;
    struct report_style style;
    bool interactive;
    struct profile profile;
};

static void report_free(struct report *report)
{
    array_free(&report->sessions);
    profile_free(&report->profile);
}

static bool read_graph_flags(struct report *report, struct error *error)
{
    const struct report_settings *settings = report->settings;
    struct report_style *style = &report->style;
    style->graph = (struct graph_style){.threshold = 0.5, .separator = settings->separator};
    if (settings->percent_limit) {
        if (!parse_percentage(settings->percent_limit, &style->percent_limit))
            return usage_failure(error, "--percent-limit: '%s' is not a number from 0 to 100",
                                 settings->percent_limit);
        style->graph.threshold = style->percent_limit;
    }
    report->rows.callee_first = settings->no_children && !same_string(settings->call_graph, "");
    if (settings->call_graph &&
        !graph_flag_parse(settings->call_graph, &style->graph, &report->rows, error))
        return false;
    if (settings->inverted)
        report->rows.callee_first = false;
    return true;
}

static bool read_flags(struct report *report, struct error *error)
{
    const struct report_settings *settings = report->settings;
    const char *whole = settings->percentage ? settings->percentage : "absolute";
    if (!same_string(whole, "absolute") && !same_string(whole, "relative"))
        return usage_failure(error, "--percentage: '%s' is neither absolute nor relative", whole);
    if (same_string(settings->separator, ".") || same_string(settings->separator, ""))
        return usage_failure(error, "--field-separator: use something that numbers do not hold, "
                                    "such as a comma");
    array_each (list, &settings->sort)
        if (!sort_order_parse(&report->rows.order, *list, error))
            return false;
    report->rows.relative = same_string(whole, "relative");
    report->rows.full_source_path = settings->full_source_path;
    report->rows.hide_unresolved = settings->hide_unresolved;
    report->style = (struct report_style){
        .separator = settings->separator,
        .show_samples = settings->show_samples || report->rows.order.with_samples,
        .show_period = settings->show_period || report->rows.order.with_period,
        .time = report->invocation->replay.filter.time,
        .quiet = report->invocation->quiet,
        .colour = invocation_wants_colour(report->invocation),
    };
    report->interactive = !settings->stdio && !settings->separator && !settings->header &&
                          !settings->header_only && !settings->stats &&
                          invocation_on_terminal(report->invocation);
    struct error why;
    if (report->interactive && !browser_can_run(&why)) {
        report->interactive = false;
        if (!report->invocation->quiet)
            say("printing text instead of browsing: %s", why.message);
    }
    return (!report->interactive || check_annotate_options(&settings->annotate, error)) &&
           read_graph_flags(report, error);
}

static bool any_event(const struct report *report, bool (*test)(const struct event *event))
{
    array_each (session, &report->sessions)
        for (size_t i = 0; i < recording_event_count((*session)->recording); i++) {
            const struct event *event = recording_event((*session)->recording, i);
            if (!event_is_auxiliary(event) && test(event))
                return true;
        }
    return false;
}

static bool has_branches(const struct event *event)
{
    return event->attr.sample_type & SAMPLE_BRANCH_STACK &&
           !(event->attr.branch_sample_type & BRANCH_SAMPLE_CALL_STACK);
}

static bool has_stack_copies(const struct event *event)
{
    return event->attr.sample_type & SAMPLE_STACK_USER;
}

static bool is_grouped(const struct event *event)
{
    return event->leader && event->leader != event;
}

static bool choose_rows(struct report *report, struct error *error)
{
    const struct report_settings *settings = report->settings;
    struct sort_order *order = &report->rows.order;
    bool recorded = any_event(report, has_branches);
    if (settings->branch_stack && !recorded)
        return failure(error, "--branch-stack: %s has no branches; record with perf record -b",
                       report->invocation->inputs.items[0]);
    bool branches = settings->branch_stack || (recorded && !settings->no_branch_stack &&
                                               !any_event(report, has_stack_copies));
    const char *usual = branches ? "comm,dso_from,symbol_from,symbol_to,cycles" : "comm,dso,sym";
    sort_order_complete(order, usual);
    for (size_t i = 0; i < order->count; i++) {
        if (order->keys[i]->needs & NEEDS_BRANCHES && !branches)
            return failure(error, "--sort %s needs branches; record with perf record -b",
                           order->keys[i]->name);
    }
    report->counting.branches = branches;
    if (settings->no_group || report->invocation->replay.filter.events.count)
        report->rows.grouping = GROUP_NONE;
    else if (settings->group && !any_event(report, is_grouped))
        report->rows.grouping = GROUP_ALL;
    return true;
}

/* No more than the rows show; but the browser can annotate, and zoom to a thread. */
static void choose_detail(struct report *report)
{
    struct profile_options *counting = &report->counting;
    unsigned needs = sort_order_needs(&report->rows.order);
    bool by_line = needs & NEEDS_ADDRESS;
    counting->sample_detail = by_line || report->interactive ? DETAIL_ADDRESS : DETAIL_FUNCTION;
    counting->stack_detail =
        (by_line && report->rows.children) || report->rows.graph_key != GRAPH_BY_FUNCTION
            ? DETAIL_ADDRESS
            : DETAIL_FUNCTION;
    counting->by_comm = !(needs & NEEDS_THREAD) && !report->interactive;
    counting->by_cpu = needs & NEEDS_CPU;
    counting->running_addresses = !report->interactive && !counting->branches;

    /* An address is rare if no graph can show it. One that is in many stacks is cheaper kept. */
    const double often_percent = 0.5;
    const struct graph_style *graph = &report->style.graph;
    if (!counting->running_addresses || report->sessions.count > 1 || by_line ||
        counting->stack_detail != DETAIL_FUNCTION)
        return;
    if (!report->rows.graphs)
        counting->rare_below = often_percent;
    else if (graph->layout != GRAPH_FRACTAL)
        counting->rare_below = MIN(graph->threshold, often_percent);
}

static bool count_samples(struct report *report, struct error *error)
{
    const struct report_settings *settings = report->settings;
    bool graphs = report->style.graph.layout != GRAPH_NONE;
    bool stacks = !report->counting.branches && any_event(report, event_has_stacks);
    if (settings->call_graph && graphs && !stacks && !report->counting.branches)
        notes_add(&report->sessions.items[0]->notes,
                  "there are no call stacks to draw; record with perf record -g");
    report->rows.children = stacks && !settings->no_children;
    report->rows.graphs = stacks && graphs;

    report->counting.replay = report->invocation->replay;
    report->counting.replay.stacks = report->rows.children || report->rows.graphs;
    report->counting.replay.keep_unselected = true;
    report->counting.only_recorded_stacks = true;
    choose_detail(report);
    return load_sessions(report->invocation, &report->sessions, &report->counting, &report->profile,
                         error);
}

/* A filter with one value makes its column needless, unless no other column would be left. */
static void elide_columns(struct report *report, struct text *remarks)
{
    const struct filter_options *filter = &report->invocation->replay.filter;
    const struct {
        const char *key;
        const char *label;
        const string_list *values;
    } filters[] = {
        {"dso", "dso", &filter->dsos},
        {"comm", "comm", &filter->comms},
        {"sym", "symbol", &filter->symbols},
    };
    size_t elided = 0;
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        int key = sort_order_find(&report->rows.order, filters[i].key);
        const string_list *values = filters[i].values;
        if (key < 0 || values->count != 1 || starts_with(values->items[0], "file://"))
            continue;
        text_format(remarks, "# %s: ", filters[i].label);
        text_add_printable(remarks, values->items[0], strlen(values->items[0]));
        text_add_char(remarks, '\n');
        report->style.elided[key] = true;
        elided++;
    }
    if (elided == report->rows.order.count)
        memset(report->style.elided, 0, sizeof report->style.elided);
}

static void add_preamble(struct report *report, struct text *text)
{
    if (!report->settings->header)
        text_add(text, "# To display the perf.data header info, please use --header/--header-only "
                       "options.\n#\n");
    elide_columns(report, text);
    uint64_t lost = 0;
    array_each (session, &report->sessions)
        lost = saturating_sum(lost, recording_progress((*session)->recording).lost_samples);
    text_format(text, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", lost);
}

static bool print_tables(struct report *report, struct error *error)
{
    AUTO_SINK struct sink sink = {invocation_write, report->invocation,
                                  report->sessions.items[0]->options.jobs};
    add_preamble(report, &sink.text);
    if (report->style.quiet)
        sink.text.size = 0;
    struct histograms *histograms = histograms_create(&report->profile, &report->rows);
    bool written = true;
    array_each (table, &histograms->tables)
        written = written && report_write_table(&sink, *table, &report->style, error);
    histograms_destroy(histograms);
    return written && sink_flush(&sink, error);
}

static bool print_headers(struct report *report, struct error *error)
{
    const struct report_settings *settings = report->settings;
    AUTO_TEXT struct text text = {0};
    array_each (session, &report->sessions) {
        if (settings->header || settings->header_only)
            render_header(&text, (*session)->recording);
        if (settings->stats && !settings->header_only &&
            !render_stats(&text, (*session)->recording, error))
            return false;
    }
    return !text.size || invocation_flush(report->invocation, &text, error);
}

static bool run_report(struct invocation *invocation, void *settings, struct error *error)
{
    AUTO(report_free) struct report report = {invocation, settings};
    if (!read_flags(&report, error))
        return false;
    bool without_samples = report.settings->header_only || report.settings->stats;
    invocation->session.history |= report.interactive;
    invocation->session.no_trace |= without_samples;
    if (!open_inputs(invocation, &report.sessions, error))
        return false;
    if (without_samples)
        return print_headers(&report, error);
    if (!choose_rows(&report, error) || !count_samples(&report, error))
        return false;
    bool has_rows = note_if_empty(&report.profile);
    if (report.interactive && has_rows)
        return browse(&report.profile, &report.rows, &report.style, &report.settings->annotate,
                      error);
    return print_headers(&report, error) && print_tables(&report, error);
}

const struct command report_command = {
    .name = "report",
    .summary = "show where the samples fell, by function and by caller",
    .description =
        "On a terminal this opens a browser; press ? there for its keys. In a pipe, or\n"
        "with --stdio, it prints a table for each event, in the layout of perf report.\n\n"
        "Filters choose the rows, and shares stay those of the whole recording. Repeat -i\n"
        "to merge recordings, also from different machines.",
    .examples = "perfatlas report\n"
                "# The functions that take at least 1% themselves\n"
                "perfatlas report --stdio --no-children -g none --percent-limit 1\n"
                "# Who calls them\n"
                "perfatlas report --stdio --no-children -g callee\n"
                "# The hottest source lines of one program\n"
                "perfatlas report --stdio --no-children -g none --sort srcline --dsos server\n"
                "perfatlas report -i board.atlas -i laptop.data\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_STACKS | FLAGS_OUTPUT |
                    FLAGS_SOURCE_TEXT,
    .many_inputs = true,
    .flags = report_flags,
    .settings_size = sizeof(struct report_settings),
    .run = run_report,
};
