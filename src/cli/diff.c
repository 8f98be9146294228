#include "cli/load_profile.h"
#include "output/diff_text.h"

struct diff_settings {
    struct side_sources old;
    struct side_sources new;
    const char *compute;
    double percent_limit;
    bool children;
};

#define SETTING(member) offsetof(struct diff_settings, member)

static const struct flag diff_flags[] = {
    {"compute", 0, FLAG_STRING, SETTING(compute), "ORDER",
     "delta, the largest growth first (the default); or delta-abs, the largest change either way"},
    {"children", 0, FLAG_SET, SETTING(children), NULL, "compare shares with those of callees"},
    {"no-children", 0, FLAG_CLEAR, SETTING(children), NULL, NULL},
    {"percent-limit", 0, FLAG_PERCENT, SETTING(percent_limit), "PERCENT", "hide smaller changes"},
    {"stdio", 0, FLAG_IGNORED, 0, NULL, NULL},
    SIDE_SOURCE_FLAGS("old", SETTING(old)),
    SIDE_SOURCE_FLAGS("new", SETTING(new)),
    {0},
};

static bool write_tables(struct invocation *invocation, const struct profile *old,
                         const struct profile *new, const struct diff_style *style,
                         struct error *error)
{
    const char *old_path = old->sessions.items[0]->info->path;
    struct session *new_session = new->sessions.items[0];
    if (!old->entries.count || !new->entries.count)
        return failure(error, "%s has no samples, or none that the filters keep",
                       old->entries.count ? new_session->info->path : old_path);
    AUTO_SINK struct sink sink = {invocation_write, invocation};
    size_t compared = 0;
    array_each (event, &new->events) {
        if (!(*event)->total.samples)
            continue;
        const struct profile_event *old_event = comparable_event(old, new, *event);
        if (!old_event) {
            notes_add(&new_session->notes, "%s has no samples of %s, which is left out", old_path,
                      (*event)->name);
            continue;
        }
        AUTO(comparison_free)
        struct comparison comparison = profile_compare(old, old_event, new, *event);
        if (!diff_write_table(&sink, &comparison, old_event, *event, style, error))
            return false;
        compared++;
    }
    if (!compared)
        return failure(error, "%s and %s have no event in common; see perfatlas evlist", old_path,
                       new_session->info->path);
    return sink_flush(&sink, error);
}

static bool run_diff(struct invocation *invocation, void *given, struct error *error)
{
    const struct diff_settings *settings = given;
    const char *old_path = "perf.data.old", *new_path = invocation->inputs.items[0];
    if (invocation->arguments.count == 2 && same_string(new_path, "perf.data")) {
        old_path = invocation->arguments.items[0];
        new_path = invocation->arguments.items[1];
    } else if (invocation->arguments.count) {
        return usage_failure(error, "diff compares two recordings: perfatlas diff OLD NEW");
    }
    struct diff_style style = {settings->children, same_string(settings->compute, "delta-abs"),
                               settings->percent_limit, invocation->quiet,
                               invocation_wants_colour(invocation)};
    if (settings->compute && !style.by_size && !same_string(settings->compute, "delta"))
        return usage_failure(error, "--compute: '%s' is neither delta nor delta-abs",
                             settings->compute);

    struct profile_options counting = {invocation->replay, DETAIL_NAME, DETAIL_NAME,
                                       .by_comm = true};
    counting.replay.stacks = settings->children;
    counting.replay.keep_unselected = true;
    AUTO_PROFILE struct profile old = {0};
    AUTO_PROFILE struct profile new = {0};
    return load_side(invocation, old_path, &settings->old, &counting, &old, error) &&
           load_side(invocation, new_path, &settings->new, &counting, &new, error) &&
           write_tables(invocation, &old, &new, &style, error);
}

const struct command diff_command = {
    .name = "diff",
    .summary = "list functions by their change in share between two recordings",
    .arguments = "[OLD NEW]",
    .description = "Functions are matched by the names of their object and themselves, so the\n"
                   "recordings may be of different builds. Each recording is named from its own\n"
                   "files. The function whose share grew most comes first.\n\n"
                   "Without arguments, this compares perf.data.old with perf.data.",
    .examples = "perfatlas diff before.data after.data\n"
                "# Builds that were kept in two folders\n"
                "perfatlas diff v1.data v2.data --old-symfs v1/ --new-symfs v2/\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_STACKS | FLAGS_OUTPUT,
    .flags = diff_flags,
    .settings_size = sizeof(struct diff_settings),
    .run = run_diff,
};
