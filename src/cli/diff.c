#include "base/lines.h"
#include "cli/load_profile.h"
#include "output/diff_text.h"

struct diff_settings {
    struct side_sources old;
    struct side_sources new;
    const char *compute;
    string_list comms;
    double percent_limit;
    bool children;
};

#define SETTING(member) offsetof(struct diff_settings, member)

static const struct flag diff_flags[] = {
    {"compute", 'c', FLAG_STRING, SETTING(compute), "METHOD",
     "delta, the largest growth in share first (the default); delta-abs, the largest change either "
     "way; ratio, of the periods; or wdiff:W1,W2, the new period times W2 less the old times W1"},
    {"comms", 'C', FLAG_LIST, SETTING(comms), "NAME,...", "only threads with these names"},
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
    const char *old_path = old->recordings.items[0].path, *new_path = new->recordings.items[0].path;
    if (!old->entries.count || !new->entries.count)
        return failure(error, "there are no samples of %s to compare",
                       old->entries.count ? new_path : old_path);
    size_t compared = 0;
    array_each (event, &new->events) {
        if (!(*event)->total.samples)
            continue;
        const struct profile_event *old_event = comparable_event(old, new, *event);
        if (!old_event) {
            notes_add(invocation_notes(invocation), "%s has no samples of %s, which is left out",
                      old_path, (*event)->name);
            continue;
        }
        AUTO_ARRAY change_list changes = profile_compare(old, old_event, new, *event);
        if (!diff_write_table(&invocation->out, &changes, old_event, *event, style, error))
            return false;
        compared++;
    }
    return compared || failure(error, "%s and %s have no event in common; see perfatlas evlist",
                               old_path, new_path);
}

static bool parse_method(const char *text, struct diff_style *style, struct error *error)
{
    static const char *const names[] = {"delta", "delta-abs", "ratio"};
    for (style->method = DIFF_DELTA; style->method < DIFF_WDIFF; style->method++)
        if (same_string(text, names[style->method]))
            return true;
    if (!starts_with(text, "wdiff"))
        return usage_failure(error,
                             "--compute: '%s' is not delta, delta-abs, ratio or wdiff:W1,W2; to "
                             "choose threads by name, use -C",
                             text);
    AUTO_FREE char *copy = memory_string(text);
    char *rest = copy;
    const char *name = strsep(&rest, ":"), *first = strsep(&rest, ",");
    return (same_string(name, "wdiff") && rest &&
            parse_decimal(span_of_string(first), &style->old_weight) &&
            parse_decimal(span_of_string(rest), &style->new_weight)) ||
           usage_failure(error, "--compute %s: give two whole weights, as in wdiff:1,2", text);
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
    const char *output = invocation->output_path;
    if (output && *output && !output[strspn(output, "0123456789")])
        return usage_failure(error,
                             "-o %s: here -o names the output file, not a column to sort by; "
                             "--compute chooses the order, and -o ./%s writes such a file",
                             output, output);
    struct diff_style style = {.children = settings->children,
                               .percent_limit = settings->percent_limit,
                               .quiet = invocation->quiet,
                               .colour = invocation_wants_colour(invocation)};
    if (settings->compute && !parse_method(settings->compute, &style, error))
        return false;

    invocation->replay.filter.comms = settings->comms;
    invocation->replay.keep_unselected = true;
    /* The bounds of unnamed code mean nothing in another build. */
    struct profile_options counting = {.stacks = settings->children, .unnamed_by_object = true};
    AUTO_PROFILE struct profile *old =
        load_side(invocation, old_path, &settings->old, counting, error);
    AUTO_PROFILE struct profile *new =
        old ? load_side(invocation, new_path, &settings->new, counting, error) : NULL;
    return new &&write_tables(invocation, old, new, &style, error);
}

const struct command diff_command = {
    .name = "diff",
    .summary = "list functions by how they changed between two recordings",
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
