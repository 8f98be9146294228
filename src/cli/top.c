#include "analysis/annotate/hot_functions.h"
#include "base/lines.h"
#include "cli/annotate_flags.h"
#include "cli/load_profile.h"
#include "cli/recorder.h"
#include "cli/report_plan.h"
#include "output/report_text.h"
#include "replay/live.h"
#include "tui/browser.h"
#include "tui/terminal.h"

enum { USUAL_ENTRIES = 20 };

struct top_settings {
    struct report_settings report;
    const char *input;
    const char *delay;
    string_list pids;
    string_list tids;
    const char *user;
    const char *frequency;
    const char *count;
    const char *call_graph;
    const char *pages;
    uint32_t entries;
    bool all_cpus;
    bool frame_pointers;
    bool hide_kernel;
    bool hide_user;
    bool all_cgroups;
    bool zero;
    bool quiet;
};

#define SETTING(member) offsetof(struct top_settings, member)

static const struct flag top_flags[] = {
    {"input", 'i', FLAG_STRING, SETTING(input), "FILE",
     "watch this stream instead of running perf; - is standard input"},
    {"all-cpus", 'a', FLAG_SET, SETTING(all_cpus), NULL, "the whole machine (the default)"},
    {"pid", 'p', FLAG_LIST, SETTING(pids), "PID,...", "only these processes"},
    {"tid", 't', FLAG_LIST, SETTING(tids), "TID,...", "only these threads"},
    {"uid", 'u', FLAG_STRING, SETTING(user), "USER", "only this user's processes"},
    {"freq", 'F', FLAG_STRING, SETTING(frequency), "HZ", "samples a second, or max"},
    {"count", 'c', FLAG_STRING, SETTING(count), "N", "events between two samples"},
    {"stacks", 'g', FLAG_SET, SETTING(frame_pointers), NULL, "record call stacks"},
    {"call-graph", 0, FLAG_STRING, SETTING(call_graph), "MODE",
     "record them by fp, dwarf[,SIZE] or lbr"},
    {"mmap-pages", 'm', FLAG_STRING, SETTING(pages), "SIZE", "of perf's buffer for each CPU"},
    {"hide_kernel_symbols", 'K', FLAG_SET, SETTING(hide_kernel), NULL, "sample only user code"},
    {"hide_user_symbols", 'U', FLAG_SET, SETTING(hide_user), NULL, "sample only the kernel"},
    {"all-cgroups", 0, FLAG_SET, SETTING(all_cgroups), NULL, "record cgroups, for --sort cgroup"},
    {"delay", 'd', FLAG_STRING, SETTING(delay), "SECONDS", "between updates (default: 2)"},
    {"zero", 'z', FLAG_SET, SETTING(zero), NULL, "show only the samples since the last update"},
    {"stdio", 0, FLAG_SET, SETTING(report.stdio), NULL, "print each update, also on a terminal"},
    {"tui", 0, FLAG_CLEAR, SETTING(report.stdio), NULL, NULL},
    {"entries", 'E', FLAG_NUMBER, SETTING(entries), "N", "rows to print (default: 20)"},
    {"sort", 's', FLAG_REPEATED, SETTING(report.sort), "KEYS", "as in report (default: dso,sym)"},
    {"fields", 0, FLAG_REPEATED, SETTING(report.fields), "COLUMNS", "as in report"},
    {"hierarchy", 'H', FLAG_SET, SETTING(report.hierarchy), NULL,
     "nest the rows, with a level for each key"},
    {"children", 0, FLAG_CLEAR, SETTING(report.no_children), NULL,
     "add callees' shares to their callers' (the default with call stacks)"},
    {"no-children", 0, FLAG_SET, SETTING(report.no_children), NULL,
     "show only each row's own share"},
    {"percent-limit", 0, FLAG_STRING, SETTING(report.percent_limit), "PERCENT",
     "hide rows and calls below this share"},
    {"percentage", 0, FLAG_STRING, SETTING(report.percentage), "WHOLE",
     "under filters: absolute (the default), or relative to what they keep"},
    {"show-nr-samples", 'n', FLAG_SET, SETTING(report.show_samples), NULL,
     "add a column of samples"},
    {"show-total-period", 0, FLAG_SET, SETTING(report.show_period), NULL,
     "add a column of periods"},
    {"quiet", 'q', FLAG_SET, SETTING(quiet), NULL, "print no warnings"},
    ANNOTATE_FLAGS(SETTING(report.annotate)),
    {0},
};

struct top {
    struct invocation *invocation;
    struct top_settings *settings;
    struct report_plan plan;
    struct live_options live;
    string_list perf_flags;
    struct arena arena;
    bool is_interactive;
    bool was_quit; /* before its stream ended */
};

static void top_free(struct top *top)
{
    report_plan_free(&top->plan);
    array_free(&top->perf_flags);
    arena_free(&top->arena);
}

/* In one word, so that no value can pass for a flag or a command. */
static void pass_value(struct top *top, const char *flag, const char *value)
{
    if (value)
        array_push(&top->perf_flags, arena_format(&top->arena, "%s=%s", flag, value));
}

/* Empties the list, which would otherwise be a filter too. */
static void pass_list(struct top *top, const char *flag, string_list *values)
{
    AUTO_TEXT struct text joined = {0};
    array_each (value, values)
        text_format(&joined, "%s%s", joined.size ? "," : "", *value);
    pass_value(top, flag, values->count ? text_string(&joined) : NULL);
    values->count = 0;
}

static void pass_if(struct top *top, const char *flag, bool is_wanted)
{
    if (is_wanted)
        array_push(&top->perf_flags, flag);
}

static bool choose_source(struct top *top, struct error *error)
{
    struct top_settings *settings = top->settings;
    struct filter_options *filter = &top->invocation->replay.filter;
    pass_value(top, "--uid", settings->user);
    pass_value(top, "--freq", settings->frequency);
    pass_value(top, "--count", settings->count);
    pass_value(top, "--call-graph", settings->call_graph);
    pass_value(top, "--mmap-pages", settings->pages);
    pass_if(top, "-g", settings->frame_pointers && !settings->call_graph);
    pass_if(top, "--all-user", settings->hide_kernel);
    pass_if(top, "--all-kernel", settings->hide_user);
    pass_if(top, "--all-cgroups", settings->all_cgroups);
    array_push(&top->invocation->inputs, settings->input ? settings->input : "-");
    if (settings->input) {
        array_each (pid, &settings->pids)
            array_push(&filter->pids, *pid);
        array_each (tid, &settings->tids)
            array_push(&filter->tids, *tid);
        return !top->perf_flags.count ||
               usage_failure(error, "with -i, give %s to the perf record that writes the stream",
                             top->perf_flags.items[0]);
    }
    bool has_target = settings->pids.count || settings->tids.count || settings->user;
    pass_if(top, "--all-cpus", settings->all_cpus || (!has_target && !filter->cpus.count));
    pass_if(top, "--sample-cpu", has_target);
    pass_list(top, "--pid", &settings->pids);
    pass_list(top, "--tid", &settings->tids);
    pass_list(top, "--cpu", &filter->cpus);
    pass_list(top, "--event", &filter->events);
    return true;
}

static bool read_flags(struct top *top, struct error *error)
{
    struct top_settings *settings = top->settings;
    struct report_settings *report = &settings->report;
    struct invocation *invocation = top->invocation;
    const char *delay = settings->delay ? settings->delay : "2";
    if (!parse_time(span_of_string(delay), &top->live.interval) || !top->live.interval)
        return usage_failure(error, "--delay %s: expected seconds, such as 2 or 0.5", delay);
    top->live.never_carries = settings->zero;
    invocation->quiet = settings->quiet;
    invocation->replay.on_progress = NULL;
    invocation->session.locate.on_download = NULL;
    report->no_branch_stack = true;
    if (!report->sort.count && !report->fields.count)
        array_push(&report->sort, "dso,sym");
    top->is_interactive = !report->stdio && invocation_can_browse(invocation);
    if (!top->is_interactive)
        report->call_graph = "none";
    return report_plan_read_flags(&top->plan, error) && choose_source(top, error) &&
           (!top->is_interactive ||
            check_disassembler_options(&report->annotate.disassembler, error));
}

static bool print_update(void *context, struct live *live, const struct profile *profile,
                         struct error *error)
{
    struct top *top = context;
    AUTO_TEXT struct text warning = {0};
    live_add_warning(&warning, live_status(live));
    if (warning.size && !top->settings->quiet)
        say("%s", text_string(&warning));
    struct histograms *histograms = histograms_create(profile, &top->plan.rows);
    size_t limit = top->settings->entries ? top->settings->entries : USUAL_ENTRIES;
    bool written = true;
    array_each (table, &histograms->tables) {
        (*table)->rows.count = MIN((*table)->rows.count, limit);
        written =
            written && report_write_table(&top->invocation->out, *table, &top->plan.style, error);
    }
    if (!histograms->tables.count && !top->settings->quiet)
        text_add(&top->invocation->out.text, "# No samples\n\n");
    histograms_destroy(histograms);
    return written && text_writer_flush(&top->invocation->out, error);
}

static bool browse_stream(struct top *top, struct live *live, struct tally *tally,
                          struct error *error)
{
    if (!live_start(live, tally, error))
        return false;
    struct browser_input input = {NULL, &top->plan.rows, &top->plan.style,
                                  &top->settings->report.annotate, .live = live};
    bool browsed = browse(&input, error);
    top->was_quit = !live_status(live).has_ended;
    return live_stop(live, browsed ? error : NULL) && browsed;
}

static bool watch(void *context, struct error *error)
{
    struct top *top = context;
    struct invocation *invocation = top->invocation;
    struct report_plan *plan = &top->plan;
    if (top->is_interactive && !invocation->quiet)
        say("waiting for the first sample");
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    if (!session)
        return false;
    top->was_quit = true;
    if (top->is_interactive)
        annotation_requirements(&plan->counting);
    plan->counting.by_thread |= top->is_interactive;
    if (!report_plan_choose(plan, session->recording, error))
        return false;
    top->live.on_update = top->is_interactive ? NULL : print_update;
    top->live.context = top;
    struct live *live = live_create(session, &invocation->replay,
                                    start_profile(invocation, plan->counting), top->live);
    AUTO(tally_free) struct tally tally = {0};
    bool succeeded;
    if (top->is_interactive) {
        succeeded = browse_stream(top, live, &tally, error);
    } else {
        succeeded = live_run(live, &tally, error);
        top->was_quit = !succeeded;
    }
    if (succeeded && !top->was_quit && !live_status(live).updates)
        notes_add(invocation_notes(invocation), "the stream ended without a sample");
    live_destroy(live);
    invocation_account(invocation, session, &tally);
    return succeeded;
}

static bool run_top(struct invocation *invocation, void *given, struct error *error)
{
    struct top_settings *settings = given;
    AUTO(top_free) struct top top = {invocation, settings, {invocation, &settings->report}};
    if (!read_flags(&top, error))
        return false;
    if (settings->input)
        return watch(&top, error);
    struct recorder recorder;
    if (!recorder_start(&recorder, &top.perf_flags, error))
        return false;
    bool watched = memory_guard(watch, &top, error);
    return recorder_stop(&recorder, !top.was_quit, error) && watched;
}

const struct command top_command = {
    .name = "top",
    .summary = "show where the samples are falling now",
    .description =
        "This is the browser of report on a live stream; press ? there for its keys. It\n"
        "runs the real perf record, with -e and -C too, until you quit. With -i it reads a\n"
        "stream from any machine instead, and -p, -t, -e and -C are filters.\n\n"
        "At each update, an eighth of the older samples is forgotten. In a pipe, or with\n"
        "--stdio, each update is printed as a table.",
    .examples = "perfatlas top\n"
                "# One process, with its callers\n"
                "perfatlas top -p 1234 --call-graph dwarf -F 499\n"
                "# Another machine, of any architecture\n"
                "ssh -n board perf record -o - -a | perfatlas top -i - --symfs root\n",
    .shared_flags = FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_STACKS | FLAGS_SOURCE_TEXT,
    .flags = top_flags,
    .settings_size = sizeof(struct top_settings),
    .run = run_top,
};
