#include "analysis/annotate/branch_figures.h"
#include "analysis/annotate/event_columns.h"
#include "analysis/annotate/inlined_search.h"
#include "analysis/annotate/symbol_search.h"
#include "cli/annotate_flags.h"
#include "cli/load_profile.h"
#include "output/annotation_json.h"
#include "output/annotation_text.h"

#include <inttypes.h>

struct settings {
    struct annotate_options options;
    struct annotation_style style;
    const char *symbol;
    const char *colour;
    double percent_limit;
    const char *percent_type_name;
    struct percent_type percent_type;
    bool group;
    bool json;
};

/* The functions of one object that could not be annotated. */
struct omission {
    size_t count;
    struct error first;
};

/* An event that is being shown. */
struct shown_event {
    const struct profile_event *event;
    hot_function_list functions;
    struct table by_id;
};

struct job {

    struct invocation *invocation;
    const struct settings *settings;
    struct session *session;
    struct annotators annotators;
    struct table wanted; /* of functions, if a symbol was named */
    size_t shown;
    size_t below_limit;
    struct table omissions; /* by object */
    const struct omission *first_omission;
    struct arena arena;
    ARRAY(struct shown_event) events;
    struct text event_names;
    block_list blocks;
};

static void omit(struct job *job, const struct object *object, const struct error *why)
{
    struct omission *omission = table_get(&job->omissions, (uintptr_t)object);
    if (!omission) {
        omission = ARENA_NEW(&job->arena, struct omission);
        omission->first = *why;
        table_put(&job->omissions, (uintptr_t)object, omission);
    }
    omission->count++;
    if (!job->first_omission)
        job->first_omission = omission;
}

static void forget_events(struct job *job)
{
    array_each (shown, &job->events) {
        hot_functions_free(&shown->functions);
        table_free(&shown->by_id);
    }
    array_free(&job->events);
    text_free(&job->event_names);
}

static void add_event(struct job *job, const struct profile_event *event,
                      hot_function_list functions)
{
    struct shown_event shown = {event, functions};
    array_each (hot, &shown.functions)
        table_add(&shown.by_id, hot->id, hot);
    text_format(&job->event_names, "%s%s", job->events.count ? ", " : "", event->name);
    array_push(&job->events, shown);
}

static bool show_function(struct job *job, const struct hot_function *hot, struct error *error)
{
    const char *event = text_string(&job->event_names);
    struct error why;
    struct annotation *annotation = annotate(&job->annotators, hot, &why);
    if (!annotation) {
        omit(job, hot->function->object, &why);
        return true;
    }
    array_each (shown, &job->events)
        annotation_add_column(annotation, shown->event, table_get(&shown->by_id, hot->id),
                              job->settings->percent_type);
    annotation_add_branches(annotation, &job->blocks,
                            job->settings->group ? NULL : job->events.items[0].event);
    if (job->settings->json) {
        text_add(&job->invocation->out.text, job->shown ? ",\n" : "{\"functions\":[\n");
        render_annotation_json(&job->invocation->out.text, annotation, event);
    } else {
        render_annotation_text(&job->invocation->out.text, annotation, event,
                               &job->settings->style);
    }
    job->shown++;
    annotation_free(annotation);
    return text_writer_flush(&job->invocation->out, error);
}

static bool reaches_limit(const struct job *job, const struct hot_function *hot)
{
    array_each (shown, &job->events) {
        const struct hot_function *own = table_get(&shown->by_id, hot->id);
        if (own && percent_of(own->weight.period, shown->event->total.period) >=
                       job->settings->percent_limit)
            return true;
    }
    return false;
}

static bool show_functions(struct job *job, const hot_function_list *list, struct error *error)
{
    array_each (hot, list) {
        if (job->settings->symbol && !table_get(&job->wanted, (uintptr_t)hot->function))
            continue;
        if (!reaches_limit(job, hot))
            job->below_limit++;
        else if (!show_function(job, hot, error))
            return false;
    }
    return true;
}

/* In the order of the first event's functions, then of those that only the next has, and so on. */
static bool show_group(struct job *job, const struct profile *profile, struct error *error)
{
    forget_events(job);
    array_each (event, &profile->events)
        if ((*event)->total.samples)
            add_event(job, *event, hot_functions(profile, *event, NULL));
    AUTO(hot_functions_free) hot_function_list all = hot_functions(profile, NULL, NULL);
    AUTO(table_free) struct table left = {0};
    array_each (hot, &all)
        table_add(&left, hot->id, hot);
    AUTO_ARRAY hot_function_list ordered = {0};
    array_each (shown, &job->events)
        array_each (own, &shown->functions) {
            const struct hot_function *hot = table_get(&left, own->id);
            if (!hot)
                continue;
            array_push(&ordered, *hot);
            table_remove(&left, own->id);
        }
    return show_functions(job, &ordered, error);
}

static bool show_sampled(struct job *job, const struct profile *profile, struct error *error)
{
    if (job->settings->group)
        return show_group(job, profile, error);
    array_each (event, &profile->events) {
        forget_events(job);
        add_event(job, *event, hot_functions(profile, *event, NULL));
        if (!show_functions(job, &job->events.items[0].functions, error))
            return false;
    }
    return true;
}

static bool has_answer(const struct job *job)
{
    return job->shown || job->below_limit || job->first_omission;
}

/* Unless there is an answer already. */
static bool show_unsampled(struct job *job, const struct profile *profile,
                           const hot_function_list *found, struct error *error)
{
    static const struct profile_event none = {"no event"};
    forget_events(job);
    add_event(job, profile->events.count ? profile->events.items[0] : &none,
              (hot_function_list){0});
    bool is_needed = !has_answer(job);
    for (size_t i = 0; is_needed && i < found->count; i++)
        if (!show_function(job, &found->items[i], error))
            return false;
    return true;
}

/* The functions in which the symbol is inlined. */
static bool show_hosts(struct job *job, const struct profile *profile, struct error *error)
{
    AUTO(hot_functions_free) hot_function_list hosts = {0};
    bool ok = search_inlined(job->session, &job->invocation->replay, job->settings->symbol, &hosts,
                             error);
    array_each (hot, &hosts)
        table_put(&job->wanted, (uintptr_t)hot->function, job);
    if (hosts.count)
        notes_add(&job->session->notes, "%s is inlined, so the functions that hold it are shown",
                  job->settings->symbol);
    return ok && show_sampled(job, profile, error) && show_unsampled(job, profile, &hosts, error);
}

/* Functions of that name with samples; failing those, its inlined calls; or the ones without. */
static bool show_symbol(struct job *job, const struct profile *profile, struct error *error)
{
    struct symbol_query query = {job->settings->symbol, &job->invocation->replay.filter.dsos};
    array_each (entry, &profile->entries) {
        const struct function *function = (*entry)->site->frame->function;
        if (function && function_is_named(function, query.name))
            table_put(&job->wanted, (uintptr_t)function, job);
    }
    AUTO(hot_functions_free) hot_function_list found = {0};
    bool ok = job->wanted.count || search_symbol(profile, job->session, &query, &found, error);
    array_each (hot, &found)
        table_put(&job->wanted, (uintptr_t)hot->function, job);
    ok = ok && show_sampled(job, profile, error);
    /* The error of an unknown name stands, unless it is that of an inlined function. */
    if ((ok || !found.count) && !has_answer(job))
        ok = show_hosts(job, profile, error) && (ok || has_answer(job));
    return ok && show_unsampled(job, profile, &found, error);
}

static bool conclude(struct job *job, struct error *error)
{
    const struct omission *fatal = job->shown ? NULL : job->first_omission;
    const struct omission *omission;
    for (size_t at = 0; (omission = table_next(&job->omissions, &at));) {
        if (omission == fatal || (fatal && !strcmp(omission->first.message, fatal->first.message)))
            continue;
        if (omission->count == 1)
            notes_add(&job->session->notes, "%s", omission->first.message);
        else
            notes_add(&job->session->notes, "%zu functions are left out, such as this: %s",
                      omission->count, omission->first.message);
    }
    if (fatal)
        return failure(error, "%s", fatal->first.message);
    if (!job->shown && !job->below_limit)
        return failure(error, "no sample lies in a named function; `perfatlas explain` says why, "
                              "and a symbol can be given without samples");
    if (!job->shown)
        notes_add(&job->session->notes, "no function reaches --percent-limit");
    if (job->settings->json)
        text_add(&job->invocation->out.text, job->shown ? "\n]}\n" : "{\"functions\":[]}\n");
    return true;
}

static bool apply_settings(struct invocation *invocation, struct settings *settings,
                           struct error *error)
{
    if (invocation->arguments.count + (settings->symbol != NULL) > 1)
        return usage_failure(error,
                             "annotate takes one symbol; a pattern such as 'a*' names several");
    if (invocation->arguments.count)
        settings->symbol = invocation->arguments.items[0];
    const char *colour = settings->colour ? settings->colour : "auto";
    bool automatic = same_string(colour, "auto");
    if (!automatic && !same_string(colour, "always") && !same_string(colour, "never"))
        return usage_failure(error, "--stdio-color takes always, never or auto");
    settings->style.colour =
        automatic ? invocation_wants_colour(invocation) : same_string(colour, "always");
    if (settings->percent_type_name &&
        !percent_type_parse(settings->percent_type_name, &settings->percent_type))
        return usage_failure(error, "--percent-type takes local-period, global-period, local-hits "
                                    "or global-hits");
    invocation->session.rewindable = true;
    return check_disassembler_options(&settings->options.disassembler, error);
}

static bool run(struct invocation *invocation, void *context, struct error *error)
{
    struct settings *settings = context;
    if (!apply_settings(invocation, settings, error))
        return false;
    struct profile_options options = {0};
    annotation_requirements(&options);
    block_requirements(&options);
    AUTO_PROFILE struct profile *profile = start_profile(invocation, options);
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    if (!session || !load_session(invocation, session, profile, error) ||
        !finish_profile(invocation, profile, error))
        return false;
    struct job job = {
        invocation, settings, session, {&settings->options}, .blocks = profile_blocks(profile)};
    bool ok = (settings->symbol ? show_symbol : show_sampled)(&job, profile, error) &&
              conclude(&job, error);
    annotators_free(&job.annotators);
    table_free(&job.wanted);
    block_list_free(&job.blocks);
    forget_events(&job);
    table_free(&job.omissions);
    arena_free(&job.arena);
    return ok;
}

#define AT(member) offsetof(struct settings, member)

static const struct flag flags[] = {
    {"symbol", 's', FLAG_STRING, AT(symbol), "SYMBOL", "the function, as with the argument"},
    {"percent-limit", 0, FLAG_PERCENT, AT(percent_limit), "PERCENT",
     "leave out functions with a smaller share of their event"},
    {"show-nr-samples", 'n', FLAG_SET, AT(style.show_samples), NULL,
     "show numbers of samples instead of percentages"},
    {"show-total-period", 0, FLAG_SET, AT(style.show_period), NULL,
     "show sums of periods instead of percentages"},
    {"group", 0, FLAG_SET, AT(group), NULL, "show all events side by side"},
    {"no-group", 0, FLAG_CLEAR, AT(group)},
    {"percent-type", 0, FLAG_STRING, AT(percent_type_name), "TYPE",
     "local-period (the default), local-hits, global-period or global-hits: shares of the function "
     "or of the event, by period or by samples"},
    {"asm-raw", 0, FLAG_SET, AT(style.show_bytes), NULL, "show the bytes of each instruction"},
    {"no-asm-raw", 0, FLAG_CLEAR, AT(style.show_bytes)},
    {"print-line", 'l', FLAG_SET, AT(style.show_lines), NULL,
     "list the hottest source lines first, with their shares"},
    {"full-paths", 'P', FLAG_SET, AT(style.full_paths), NULL, "show files with their folders"},
    ANNOTATE_FLAGS(AT(options)),
    {"json", 0, FLAG_SET, AT(json), NULL, "print JSON"},
    {"stdio-color", 0, FLAG_STRING, AT(colour), "WHEN", "colour hot lines: always, never or auto"},
    {"stdio", 0, FLAG_IGNORED},
    {"modules", 'm', FLAG_IGNORED},
    {"skip-missing", 0, FLAG_IGNORED},
    {0},
};

const struct command annotate_command = {
    .name = "annotate",
    .summary = "show instructions and source, with their shares of the samples",
    .arguments = "[SYMBOL]",
    .description =
        "Disassembles a function of a program, the kernel, a module, a BPF program or a JIT, for "
        "any architecture, and puts its samples and source lines beside the instructions. "
        "Percentages are of the function's own samples.\n\n"
        "SYMBOL is a name, a shell pattern, an address or OBJECT+ADDRESS, and need not have "
        "samples. Without one, all "
        "functions with samples are shown, the hottest first.",
    .examples = "perfatlas annotate main\n"
                "# every function with at least 5% of the samples\n"
                "perfatlas annotate --percent-limit 5\n"
                "# a BPF subprogram, whatever its tag\n"
                "perfatlas annotate 'bpf_prog_*_mix'\n"
                "# a module of another machine\n"
                "perfatlas annotate -i board.data --symfs rootfs wp512_update\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_OUTPUT | FLAGS_SOURCE_TEXT,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
