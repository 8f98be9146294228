#include "cli/command.h"
#include "output/attr.h"
#include "output/header.h"

#include <inttypes.h>

struct evlist_settings {
    bool verbose;
    bool frequency;
    bool groups;
};

static void add_event(struct text *out, const struct recording *recording,
                      const struct event *event, const struct evlist_settings *settings)
{
    if (settings->groups && event->leader) {
        if (event->leader != event)
            return;
        render_group(out, recording, event);
    } else {
        text_add(out, event->name);
    }
    if (settings->verbose) {
        text_add(out, ": ");
        render_attr(out, event, ": ");
    } else if (settings->frequency) {
        text_format(out, ": sample_%s=%" PRIu64, event->attr.flags & ATTR_FREQ ? "freq" : "period",
                    event->attr.period);
    }
    text_add_char(out, '\n');
}

static bool run(struct invocation *invocation, void *given, struct error *error)
{
    const struct evlist_settings *settings = given;
    if (settings->groups && (settings->verbose || settings->frequency))
        return usage_failure(error, "--group cannot be combined with --verbose or --freq");
    invocation->session.no_trace = true;
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    if (!session)
        return false;
    /* A pipe may add events, and what a cut file lost is known only at its end. */
    struct recording *recording = session->recording;
    if ((session->info->is_pipe || recording_progress(recording).salvaged) &&
        !recording_skip_rest(recording, error))
        return false;
    for (size_t i = 0; i < recording_event_count(recording); i++)
        add_event(&invocation->out.text, recording, recording_event(recording, i), settings);
    return true;
}

static const struct flag flags[] = {
    {"verbose", 'v', FLAG_SET, offsetof(struct evlist_settings, verbose), NULL,
     "show each field of an event's attr"},
    {"freq", 'F', FLAG_SET, offsetof(struct evlist_settings, frequency), NULL,
     "show the sampling frequency or period"},
    {"group", 'g', FLAG_SET, offsetof(struct evlist_settings, groups), NULL,
     "show a group of events on one line"},
    {0},
};

const struct command evlist_command = {
    .name = "evlist",
    .summary = "list the events of a recording",
    .description = "Prints the name of each event that was recorded, one a line.",
    .examples = "perfatlas evlist -i perf.data\n"
                "# What does each sample hold?\n"
                "perfatlas evlist -v\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES,
    .flags = flags,
    .settings_size = sizeof(struct evlist_settings),
    .run = run,
};
