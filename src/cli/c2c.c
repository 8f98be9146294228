#include "cli/load_profile.h"
#include "cli/mem.h"
#include "output/c2c_summary.h"
#include "output/c2c_text.h"
#include "tui/c2c_browser.h"

struct c2c_settings {
    struct c2c_options options;
    const char *display;
    string_list coalesce;
    bool stdio;
    bool stats;
};

static bool read_flags(struct c2c_settings *settings, struct error *error)
{
    static const char *const displays[] = {"tot", "lcl", "rmt", "peer"};
    static const uint32_t kinds[] = {KINDS_HITM, KIND(LOAD_LOCAL_HITM), KIND(LOAD_REMOTE_HITM),
                                     KINDS_PEER};
    static const char *const keys[] = {"pid", "tid", "iaddr", "dso"}; /* by COALESCE bit */
    struct c2c_options *options = &settings->options;
    int display = INDEX_OF(displays, settings->display);
    options->ranked = display < 0 ? 0 : kinds[display];
    if (settings->display && !options->ranked)
        return usage_failure(error, "--display: '%s' is none of tot, lcl, rmt and peer",
                             settings->display);
    options->coalesce = settings->coalesce.count ? 0 : COALESCE_CODE;
    array_each (word, &settings->coalesce) {
        int key = INDEX_OF(keys, *word);
        if (key < 0)
            return usage_failure(error, "--coalesce: '%s' is none of pid, tid, iaddr and dso",
                                 *word);
        options->coalesce |= 1U << key;
    }
    options->no_source |= settings->stats;
    return true;
}

static bool has_accesses(const struct recording *recording)
{
    const uint64_t needed = SAMPLE_ADDR | SAMPLE_DATA_SRC;
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if ((event->attr.sample_type & needed) == needed && event->attr.type != EVENT_SOFTWARE)
            return true;
    }
    return false;
}

static bool show(struct invocation *invocation, const struct c2c_settings *settings,
                 const struct c2c *c2c, struct error *error)
{
    if (c2c->lines.count && !settings->stdio && !settings->stats &&
        invocation_can_browse(invocation))
        return browse_c2c(c2c, error);
    c2c_add_summary(&invocation->out.text, c2c);
    if (!settings->stats)
        c2c_add_tables(&invocation->out.text, c2c);
    if (!settings->stats && !c2c->lines.count && c2c->profile->entries.count)
        notes_add(invocation_notes(invocation),
                  "no line has 0.1%% of the contended loads, or there are none; --show-all lists "
                  "every line that is contended or written");
    return true;
}

static bool run(struct invocation *invocation, void *given, struct error *error)
{
    struct c2c_settings *settings = given;
    if (!start_memory_report(invocation, "c2c", error) || !read_flags(settings, error))
        return false;
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    if (!session)
        return false;
    if (!has_accesses(session->recording))
        return failure(error, "%s has no samples of loads and stores; record with perf c2c record",
                       session->info->path);
    /* SPE's other events would count the same accesses again. */
    string_list *events = &invocation->replay.filter.events;
    if (session->trace && session->info->trace_type == AUXTRACE_ARM_SPE && !events->count)
        array_push(events, "memory");
    static const struct field_options field_options;
    AUTO(profile_options_free)
    struct profile_options counting = c2c_requirements(&settings->options);
    counting.field_options = &field_options;
    AUTO_PROFILE struct profile *profile = start_profile(invocation, counting);
    if (!load_session(invocation, session, profile, error) ||
        !finish_profile(invocation, profile, error))
        return false;
    struct c2c *c2c = c2c_create(profile, session->recording, &settings->options);
    bool shown = show(invocation, settings, c2c, error);
    c2c_destroy(c2c);
    return shown;
}

#define SETTING(member) offsetof(struct c2c_settings, member)

static const struct flag flags[] = {
    {"stdio", 0, FLAG_SET, SETTING(stdio), NULL, "print text, also on a terminal"},
    {"stats", 0, FLAG_SET, SETTING(stats), NULL, "print only the summary"},
    {"display", 'd', FLAG_STRING, SETTING(display), "LOADS",
     "rank lines by tot, lcl or rmt HITMs, or by peer snoops (default: tot, or peer if there are "
     "more of those)"},
    {"coalesce", 'c', FLAG_LIST, SETTING(coalesce), "KEYS",
     "give an offset a row for each pid, tid, iaddr or dso (default: iaddr)"},
    {"show-all", 0, FLAG_SET, SETTING(options.show_all), NULL,
     "show every line that is contended or written, and all of its rows"},
    {"double-cl", 0, FLAG_SET, SETTING(options.double_lines), NULL,
     "treat two adjacent lines as one, as some prefetchers do"},
    {"node-info", 'N', FLAG_SET, SETTING(options.node_cpus), NULL, "list the CPUs after the nodes"},
    {"no-source", 0, FLAG_SET, SETTING(options.no_source), NULL, "leave out source lines"},
    {"full-symbols", 0, FLAG_IGNORED, 0, NULL, NULL},
    {0},
};

const struct command c2c_command = {
    .name = "c2c",
    .summary = "find the cache lines that CPUs contend for, and say whether sharing is false",
    .arguments = "report",
    .description =
        "On a terminal this opens a browser. In a pipe, or with --stdio, it prints the tables of\n"
        "perf c2c report. Each line's data is named down to the member, with the threads that\n"
        "read and write it.\n\n"
        "perfatlas c2c record runs the real perf.",
    .examples = "perf c2c record ./program && perfatlas c2c report\n"
                "# A recording from another machine, with a row for each thread\n"
                "perfatlas c2c report -i server.data --symfs rootfs --stdio -c tid,iaddr\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_OUTPUT,
    .flags = flags,
    .settings_size = sizeof(struct c2c_settings),
    .run = run,
};
