#include "analysis/annotate/hot_functions.h"
#include "cli/annotate_flags.h"
#include "cli/load_profile.h"
#include "output/flame/page.h"
#include "output/flame/svg.h"
#include "query/branch_counts.h"
#include "replay/wait_events.h"

#include <strings.h>

enum { DEFAULT_ANNOTATED = 100, DEFAULT_WIDTH = 1200, NARROWEST = 200, WIDEST = 100000 };

struct settings {
    struct flame_page_options page;
    bool no_annotate;
    const char *format;
    const char *title;
    const char *base;
    struct side_sources base_sources;
    uint32_t width;
};

static bool apply_settings(struct invocation *invocation, struct settings *settings,
                           struct error *error)
{
    const char *ending = invocation->output_path ? strrchr(invocation->output_path, '.') : NULL;
    if (!settings->format)
        settings->format = ending && !strcasecmp(ending, ".svg") ? "svg" : "html";
    if (!same_string(settings->format, "svg") && !same_string(settings->format, "html"))
        return usage_failure(error, "--format takes html or svg");
    if (!invocation->output_path && invocation_on_terminal(invocation))
        return usage_failure(error, "a flame graph is not for the terminal; add -o profile.html");
    if (!settings->width)
        settings->width = DEFAULT_WIDTH;
    if (settings->width < NARROWEST || settings->width > WIDEST)
        return usage_failure(error, "--width takes %d to %d pixels", NARROWEST, WIDEST);
    if (settings->no_annotate || same_string(settings->format, "svg"))
        settings->page.annotated_functions = 0;
    else if (!settings->page.annotated_functions)
        settings->page.annotated_functions = DEFAULT_ANNOTATED;
    invocation->session.rewindable = settings->page.annotated_functions > 0;
    return check_disassembler_options(&settings->page.annotate.disassembler, error);
}

static void add_input_name(struct text *title, const char *path)
{
    struct span name = {(const uint8_t *)path, strlen(path)};
    while (name.size > 1 && name.data[name.size - 1] == '/')
        name.size--;
    const uint8_t *slash = memrchr(name.data, '/', name.size);
    size_t folder = slash ? (size_t)(slash + 1 - name.data) : 0;
    text_add_printable(title, name.data + folder, name.size - folder);
}

static const char *title_of(struct text *title, const struct invocation *invocation,
                            const struct settings *settings)
{
    if (settings->title) {
        text_add_printable(title, settings->title, strlen(settings->title));
        return text_string(title);
    }
    array_each (input, &invocation->inputs) {
        text_add(title, title->size ? ", " : "");
        add_input_name(title, !strcmp(*input, "-") ? "standard input" : *input);
    }
    if (settings->base) {
        text_add(title, " against ");
        add_input_name(title, settings->base);
    }
    return text_string(title);
}

/* Whether a thread may have waits that are not counted, between two that are. */
static bool may_miss_waits(const struct invocation *invocation)
{
    const struct filter_options *filter = &invocation->replay.filter;
    const char *time = filter->time ? filter->time : "";
    bool has_gaps = strchr(time, ' ') || (strchr(time, '%') && strchr(time, ','));
    return has_gaps || invocation->inputs.count > 1 || filter->cpus.count ||
           filter->cgroups.count || filter->dsos.count || filter->symbols.count ||
           filter->focus.count || filter->ignore.count;
}

/* Without --event, or with one that is not of waits, the replay adds off-cpu. */
static void plan_timeline(struct invocation *invocation, struct time_slices *slices)
{
    const string_list *events = &invocation->replay.filter.events;
    bool has_wall = wait_event_is_named(EVENT_WALL, events);
    bool is_only_runqueue = !has_wall && !wait_event_is_named(EVENT_OFF_CPU, events) &&
                            wait_event_is_named(EVENT_RUNQUEUE, events);
    invocation->replay.with_waits = true;
    slices->wait_event = has_wall ? "wall" : is_only_runqueue ? "runqueue" : "off-cpu";
    slices->has_all_waits = !is_only_runqueue && !may_miss_waits(invocation);
}

static bool run(struct invocation *invocation, void *context, struct error *error)
{
    struct settings *settings = context;
    if (!apply_settings(invocation, settings, error))
        return false;
    /* The bounds of unnamed code mean nothing in another build. */
    AUTO(profile_options_free)
    struct profile_options options = {.unnamed_by_object = settings->base};
    flame_requirements(&options);
    struct profile_options of_base = options;
    AUTO(time_slices_free) struct time_slices slices = {0};
    if (same_string(settings->format, "html")) {
        plan_timeline(invocation, &slices);
        options.slices = &slices;
    }
    if (settings->page.annotated_functions) {
        annotation_requirements(&options);
        block_requirements(&options);
    }
    AUTO_PROFILE struct profile *profile = load_profile(invocation, &options, error);
    if (!profile)
        return false;
    time_slices_finish(&slices);
    const struct profile_event *event = profile_first_sampled_event(profile);
    if (!event)
        return failure(error, "there are no samples to draw");
    AUTO_PROFILE struct profile *base = NULL;
    if (settings->base &&
        !(base = load_side(invocation, settings->base, &settings->base_sources, of_base, error)))
        return false;
    if (base && !comparable_event(base, profile, event))
        return failure(error, "%s has no samples of %s to compare with", settings->base,
                       event->name);

    AUTO_TEXT struct text title = {0};
    AUTO(flame_free)
    struct flame flame = {.base = base, .title = title_of(&title, invocation, settings)};
    flame_build(&flame, profile);
    if (same_string(settings->format, "svg"))
        render_flame_svg(&invocation->out.text, &flame, event, settings->width);
    else
        render_flame_page(&invocation->out.text, &flame, &settings->page);
    return true;
}

#define AT(member) offsetof(struct settings, member)

static const struct flag flags[] = {
    {"format", 0, FLAG_STRING, AT(format), "FORMAT", "html or svg (default: as the -o file ends)"},
    {"title", 0, FLAG_STRING, AT(title), "TEXT", "the heading (default: the recording's name)"},
    {"width", 0, FLAG_NUMBER, AT(width), "PIXELS", "of the SVG picture (default: 1200)"},
    {"base", 0, FLAG_STRING, AT(base), "FILE", "colour by the change since this recording"},
    SIDE_SOURCE_FLAGS("base", AT(base_sources)),
    {"annotate", 0, FLAG_NUMBER, AT(page.annotated_functions), "N",
     "include the code of the N hottest functions (default: 100)"},
    {"no-annotate", 0, FLAG_SET, AT(no_annotate), NULL, "include no instructions and no source"},
    ANNOTATE_FLAGS(AT(page.annotate)),
    {0},
};

const struct command flamegraph_command = {
    .name = "flamegraph",
    .summary = "draw the call stacks as an interactive page or a picture",
    .description =
        "Writes one page that needs no other file and no network: a timeline, a flame graph with "
        "zoom, search, and inverted and callers-and-callees views, a table of the hottest "
        "functions, and their instructions and "
        "source. An output file that ends in .svg gets a static picture instead.\n\n"
        "The page holds parts of your programs' code and source; --no-annotate leaves them out.",
    .examples = "perfatlas flamegraph -o profile.html\n"
                "# a static picture of one program\n"
                "perfatlas flamegraph --comms server -o profile.svg\n"
                "# red where a function's share grew, blue where it shrank\n"
                "perfatlas flamegraph -i new.data --base old.data -o change.html\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_STACKS | FLAGS_OUTPUT |
                    FLAGS_SOURCE_TEXT,
    .many_inputs = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
