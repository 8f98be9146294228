#include "output/export.h"
#include "cli/load_profile.h"
#include "cli/tables.h"
#include "output/calls/calls.h"
#include "output/timeline/timeline.h"

struct export_settings {
    const char *format;
    const char *weight;
    bool mark_kinds;
    struct table_settings table;
};

#define SETTING(member) offsetof(struct export_settings, member)

static const struct flag export_flags[] = {
    {"format", 0, FLAG_STRING, SETTING(format), "FORMAT",
     "folded, pprof, firefox, trace-json, jsonl, csv or parquet (default: as the -o file ends, "
     "else folded)"},
    {"weight", 0, FLAG_STRING, SETTING(weight), "WEIGHT", "period (the default) or samples"},
    {"mark-kinds", 0, FLAG_SET, SETTING(mark_kinds), NULL,
     "in folded stacks, end kernel, JIT and inline frames with _[k], _[j] and _[i]"},
    {"fields", 'F', FLAG_LIST, SETTING(table.columns), "COLUMN,...", "the columns of a table"},
    TABLE_FLAGS(SETTING(table)),
    {0},
};

static const char *const table_formats[] = {"jsonl", "csv", "parquet"};

static const char *format_for(const char *path)
{
    const char *ending = path ? strrchr(path, '.') : NULL;
    if (ending && INDEX_OF(table_formats, ending + 1) >= 0)
        return ending + 1;
    return path && (ends_with(path, ".pprof") || ends_with(path, ".pb.gz")) ? "pprof" : "folded";
}

/* A folded line has one number, and those of different events do not add up to anything. */
static const struct profile_event *first_event(struct invocation *invocation,
                                               const struct profile *profile)
{
    const struct profile_event *first = NULL;
    array_each (event, &profile->events) {
        if (!(*event)->total.samples)
            continue;
        if (first) {
            notes_add(invocation_notes(invocation),
                      "folded stacks hold one event, here %s; choose another, such as %s, with "
                      "--event",
                      first->name, (*event)->name);
            break;
        }
        first = *event;
    }
    return first;
}

static bool export_timeline(struct invocation *invocation, const struct export_settings *settings,
                            struct error *error)
{
    if (invocation->inputs.count > 1)
        return usage_failure(error, "--format %s keeps the times of one recording; give -i once",
                             settings->format);
    if (settings->weight)
        return usage_failure(error, "--weight is for folded and pprof; leave it out");
    bool is_firefox = same_string(settings->format, "firefox");
    invocation->session.trace.default_itrace = is_firefox ? NULL : CALLS_ITRACE;
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    if (!session)
        return false;
    __typeof__(export_firefox) *write =
        calls_are_traced(session) ? export_call_slices : export_trace_json;
    AUTO(tally_free) struct tally tally = {0};
    if (!(is_firefox ? export_firefox : write)(&invocation->out, session, &invocation->replay,
                                               &tally, error))
        return false;
    invocation_account(invocation, session, &tally);
    return true;
}

static bool run_export(struct invocation *invocation, void *given, struct error *error)
{
    const struct export_settings *settings = given;
    const char *format = settings->format ? settings->format : format_for(invocation->output_path);
    if (!settings->format && invocation->output_path && ends_with(invocation->output_path, ".json"))
        return usage_failure(error, "-o %s: choose --format firefox, trace-json or jsonl",
                             invocation->output_path);
    const struct table_settings *table = &settings->table;
    if (INDEX_OF(table_formats, format) >= 0)
        return export_table(invocation, format, table, error);
    if (table->columns.count || table->labels.count || table->aggregate)
        return usage_failure(error,
                             "-F, --label and --aggregate go with --format jsonl, csv or parquet");
    if (same_string(format, "firefox") || same_string(format, "trace-json"))
        return export_timeline(invocation, settings, error);
    const char *weight = settings->weight ? settings->weight : "period";
    bool is_pprof = same_string(format, "pprof");
    struct export_options options = {same_string(weight, "samples"), NULL, settings->mark_kinds};
    if (!is_pprof && !same_string(format, "folded"))
        return usage_failure(
            error,
            "--format: '%s' is none of folded, pprof, firefox, trace-json, jsonl, csv and parquet",
            format);
    if (!options.by_samples && !same_string(weight, "period"))
        return usage_failure(error, "--weight: '%s' is neither period nor samples", weight);
    if (is_pprof && invocation_on_terminal(invocation))
        return usage_failure(error, "pprof is not text; write it to a file with -o profile.pb.gz");

    struct profile_options counting = {.stacks = true, .join_cores = true};
    if (is_pprof) {
        counting.stack_detail = BY_LINE;
        counting.by_thread = counting.by_program = true;
    }
    AUTO_PROFILE struct profile *profile = load_profile(invocation, &counting, error);
    if (!profile)
        return false;
    if (is_pprof)
        return export_pprof(&invocation->out, profile, &options, error);
    if (!invocation->replay.filter.events.count)
        options.event = first_event(invocation, profile);
    return export_folded(&invocation->out, profile, &options, error);
}

const struct command export_command = {
    .name = "export",
    .summary = "write folded stacks, pprof, a timeline or a table for other tools",
    .description =
        "Folded stacks are the text that FlameGraph, inferno and speedscope read. pprof\n"
        "is for go tool pprof, Pyroscope and Parca, and carries build-ids, source lines\n"
        "and threads too.\n\n"
        "firefox is for the Firefox Profiler, and trace-json for Perfetto and speedscope.\n"
        "Both keep each thread's samples in time order, with its waits between them.\n"
        "Of a hardware trace, trace-json has every call as a slice.\n\n"
        "jsonl, csv and parquet are tables, with a row for each sample.\n\n"
        "Except for timelines, repeat -i to merge recordings, also from other machines.",
    .examples = "perfatlas export --format folded | flamegraph.pl >profile.svg\n"
                "perfatlas export --format pprof -o profile.pb.gz\n"
                "perfatlas export --format firefox -o profile.json\n"
                "perfatlas export --format csv -F time,comm,sym\n"
                "perfatlas export -o samples.parquet --label service=shop --aggregate 10\n"
                "# Two machines' samples of one program\n"
                "perfatlas export -i a.atlas -i b.atlas --comms server --weight samples\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_STACKS | FLAGS_OUTPUT,
    .many_inputs = true,
    .flags = export_flags,
    .settings_size = sizeof(struct export_settings),
    .run = run_export,
};
