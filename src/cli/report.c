#include "analysis/annotate/hot_functions.h"
#include "cli/annotate_flags.h"
#include "cli/inputs.h"
#include "cli/load_profile.h"
#include "cli/report_browse.h"
#include "cli/report_calls.h"
#include "output/branch_cycles.h"
#include "output/header.h"
#include "output/report_text.h"
#include "output/script/script.h"
#include "query/branch_counts.h"
#include "tui/browser.h"

#include <inttypes.h>

#define SETTING(member) offsetof(struct report_settings, member)

static const struct flag report_flags[] = {
    {"stdio", 0, FLAG_SET, SETTING(stdio), NULL, "print text, also on a terminal"},
    {"tui", 0, FLAG_CLEAR, SETTING(stdio), NULL, NULL},
    {"sort", 's', FLAG_REPEATED, SETTING(sort), "KEYS",
     "one row for each comm, pid, tid, tgid, cpu, socket, cgroup, time, dso, sym, symoff, addr, "
     "symbol_size, srcline, srcfile, parent, trace or field of a tracepoint (default: "
     "comm,dso,sym)"},
    {"fields", 'F', FLAG_REPEATED, SETTING(fields), "COLUMNS",
     "the columns, in order: keys, overhead, overhead_children, overhead_sys, overhead_us, sample "
     "and period"},
    {"hierarchy", 'H', FLAG_SET, SETTING(hierarchy), NULL,
     "nest the rows, with a level for each key"},
    {"parent", 'p', FLAG_STRING, SETTING(parent), "REGEX",
     "add a column with the caller that matches (default: ^sys_|^do_page_fault)"},
    {"exclude-other", 'x', FLAG_SET, SETTING(exclude_other), NULL,
     "leave out samples that have no such parent"},
    {"symbol-filter", 0, FLAG_STRING, SETTING(symbol_filter), "TEXT",
     "show only the rows of functions whose names hold this"},
    {"ignore-callees", 0, FLAG_STRING, SETTING(ignore_callees), "REGEX",
     "give functions that match the samples of all that they call"},
    {"time-quantum", 0, FLAG_STRING, SETTING(time_quantum), "TIME",
     "the slices of --sort time, in s, ms, us or ns (default: 100ms)"},
    {"ns", 0, FLAG_SET, SETTING(nanoseconds), NULL, "show times in nanoseconds"},
    {"raw-trace", 0, FLAG_SET, SETTING(raw_trace), NULL,
     "show a tracepoint's fields as recorded, not as it prints them"},
    {"column-widths", 'w', FLAG_LIST, SETTING(widths), "WIDTH,...",
     "of the columns; 0 leaves one as it is"},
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
    {"branch-history", 0, FLAG_SET, SETTING(branch_history), NULL,
     "under each row, draw the branches that led there"},
    {"total-cycles", 0, FLAG_SET, SETTING(total_cycles), NULL,
     "list the blocks between recorded branches, by their cycles"},
    {"mem-mode", 0, FLAG_SET, SETTING(mem_mode), NULL,
     "weigh samples by their latency, and sort by the keys of perfatlas mem"},
    {"calls", 0, FLAG_SET, SETTING(calls), NULL,
     "of a hardware trace: each function's calls, and their total, mean and longest duration"},
    {"header", 0, FLAG_SET, SETTING(header), NULL, "start with the recording's header"},
    {"header-only", 0, FLAG_SET, SETTING(header_only), NULL, "print only that header"},
    {"stats", 0, FLAG_SET, SETTING(stats), NULL, "count the records of each type"},
    {"dump-raw-trace", 'D', FLAG_SET, SETTING(dump), NULL, "print every record, with its bytes"},
    ANNOTATE_FLAGS(SETTING(annotate)),
    {0},
};

static bool is_interactive(struct invocation *invocation, const struct report_settings *settings)
{
    return !settings->stdio && !settings->separator && !settings->header &&
           !settings->header_only && !settings->total_cycles && !settings->stats &&
           invocation_can_browse(invocation);
}

static void add_preamble(struct report_plan *plan, const struct profile *profile, struct text *text)
{
    if (!plan->settings->header)
        text_add(text, "# To display the perf.data header info, please use --header/--header-only "
                       "options.\n#\n");
    text_add_bytes(text, plan->remarks.data, plan->remarks.size);
    uint64_t lost = 0;
    array_each (recording, &profile->recordings)
        lost = saturating_sum(lost, recording->lost_samples);
    text_format(text, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", lost);
}

static bool print_tables(struct report_plan *plan, const struct profile *profile,
                         struct error *error)
{
    struct text_writer *writer = &plan->invocation->out;
    if (!plan->style.quiet)
        add_preamble(plan, profile, &writer->text);
    if (plan->settings->total_cycles) {
        if (!render_total_cycles(&writer->text, profile, &plan->style))
            notes_add(invocation_notes(plan->invocation),
                      "--total-cycles: no branch has a count of cycles; that takes Intel's LBR "
                      "since Skylake, or Arm's BRBE");
        return true;
    }
    struct histograms *histograms = histograms_create(profile, &plan->rows);
    bool written = true, has_rows = false;
    array_each (table, &histograms->tables) {
        written = written && report_write_table(writer, *table, &plan->style, error);
        has_rows |= (*table)->rows.count > 0;
    }
    histograms_destroy(histograms);
    const struct histogram_options *rows = &plan->rows;
    const char *otherwise = rows->exclude_other ? "--exclude-other" : "--hide-unresolved";
    if (!has_rows && profile->entries.count)
        notes_add(invocation_notes(plan->invocation), "%s leaves no row",
                  rows->symbol_filter ? "--symbol-filter" : otherwise);
    return written;
}

static bool print_headers(struct invocation *invocation, const struct report_settings *settings,
                          struct error *error)
{
    invocation->session.no_trace = true;
    array_each (path, &invocation->inputs) {
        struct session *session = invocation_open(invocation, *path, error);
        if (!session)
            return false;
        if (settings->header || settings->header_only)
            render_header(&invocation->out.text, session->recording);
        if (!settings->header_only &&
            !render_stats(&invocation->out.text, session->recording, error))
            return false;
        invocation_close(invocation, session);
    }
    return true;
}

static bool dump_records(struct invocation *invocation, struct error *error)
{
    array_each (path, &invocation->inputs) {
        struct session *session = invocation_open(invocation, *path, error);
        if (!session || !render_dump(session, &invocation->replay, &invocation->out, error))
            return false;
        invocation_close(invocation, session);
    }
    return true;
}

static bool run_report(struct invocation *invocation, void *given, struct error *error)
{
    const struct report_settings *settings = given;
    if (settings->calls)
        return run_report_calls(invocation, settings, error);
    AUTO(report_plan_free) struct report_plan plan = {invocation, settings};
    if (!report_plan_read_flags(&plan, error))
        return false;
    if (settings->dump)
        return dump_records(invocation, error);
    if (settings->header_only || settings->stats)
        return print_headers(invocation, settings, error);
    bool interactive = is_interactive(invocation, settings);
    if (interactive && !check_disassembler_options(&settings->annotate.disassembler, error))
        return false;
    if (interactive) {
        annotation_requirements(&plan.counting);
        block_requirements(&plan.counting);
    }
    plan.counting.by_thread |= interactive;
    invocation->session.rewindable |= interactive;
    AUTO(activity_free) struct activity activity = {0};
    bool has_strip = interactive && report_can_choose_time(invocation);
    invocation->replay.activity = has_strip ? &activity : NULL;

    AUTO_PROFILE struct profile *profile = NULL;
    struct session *session = NULL;
    for (size_t i = 0; i < invocation->inputs.count; i++) {
        if (is_parquet_file(invocation->inputs.items[i]))
            continue;
        session = invocation_open(invocation, invocation->inputs.items[i], error);
        if (!session || (!profile && !report_plan_choose(&plan, session->recording, error)))
            return false;
        if (!profile)
            profile = start_profile(invocation, plan.counting);
        if (settings->header)
            render_header(&invocation->out.text, session->recording);
        if (!load_session(invocation, session, profile, error))
            return false;
    }
    if (!profile && !report_plan_choose(&plan, NULL, error))
        return false;
    if (!profile)
        profile = start_profile(invocation, plan.counting);
    if (!load_tables(invocation, &invocation->inputs, profile, error) ||
        !finish_profile(invocation, profile, error))
        return false;
    report_plan_settle(&plan, profile);
    if (interactive && profile->entries.count)
        return report_browse(&plan, profile, session, error);
    return print_tables(&plan, profile, error);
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
