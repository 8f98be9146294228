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
    bool json;
};

/* The functions of one object that could not be annotated. */
struct omission {
    size_t count;
    struct error first;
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
    struct text out;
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

static bool show_function(struct job *job, const struct hot_function *hot, const char *event,
                          struct error *error)
{
    struct error why;
    struct annotation *annotation = annotate_hot_function(&job->annotators, hot, &why);
    if (!annotation) {
        omit(job, hot->function->object, &why);
        return true;
    }
    if (job->settings->json) {
        text_add(&job->out, job->shown ? ",\n" : "{\"functions\":[\n");
        render_annotation_json(&job->out, annotation, event);
    } else {
        render_annotation_text(&job->out, annotation, event, &job->settings->style);
    }
    job->shown++;
    annotation_free(annotation);
    return invocation_flush(job->invocation, &job->out, error);
}

static bool show_event(struct job *job, const struct profile *profile,
                       const struct profile_event *event, struct error *error)
{
    hot_function_list list = hot_functions(profile, event, NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < list.count; i++) {
        const struct hot_function *hot = &list.items[i];
        if (job->settings->symbol && !table_get(&job->wanted, (uintptr_t)hot->function))
            continue;
        if (percent_of(hot->weight.period, event->total.period) < job->settings->percent_limit)
            job->below_limit++;
        else
            ok = show_function(job, hot, event->name, error);
    }
    hot_functions_free(&list);
    return ok;
}

static bool show_sampled(struct job *job, const struct profile *profile, struct error *error)
{
    array_each (event, &profile->events) {
        if (!show_event(job, profile, *event, error))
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
    const char *event = profile->events.count ? profile->events.items[0]->name : "no event";
    bool is_needed = !has_answer(job);
    for (size_t i = 0; is_needed && i < found->count; i++)
        if (!show_function(job, &found->items[i], event, error))
            return false;
    return true;
}

/* The functions in which the symbol is inlined. */
static bool show_hosts(struct job *job, const struct profile *profile, struct error *error)
{
    hot_function_list hosts = {0};
    bool ok = search_inlined(job->session, &job->invocation->replay, job->settings->symbol, &hosts,
                             error);
    array_each (hot, &hosts)
        table_put(&job->wanted, (uintptr_t)hot->function, job);
    if (hosts.count)
        notes_add(&job->session->notes, "%s is inlined, so the functions that hold it are shown",
                  job->settings->symbol);
    ok = ok && show_sampled(job, profile, error) && show_unsampled(job, profile, &hosts, error);
    hot_functions_free(&hosts);
    return ok;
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
    hot_function_list found = {0};
    bool ok = job->wanted.count || search_symbol(profile, job->session, &query, &found, error);
    array_each (hot, &found)
        table_put(&job->wanted, (uintptr_t)hot->function, job);
    ok = ok && show_sampled(job, profile, error);
    /* The error of an unknown name stands, unless it is that of an inlined function. */
    if ((ok || !found.count) && !has_answer(job))
        ok = show_hosts(job, profile, error) && (ok || has_answer(job));
    ok = ok && show_unsampled(job, profile, &found, error);
    hot_functions_free(&found);
    return ok;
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
        text_add(&job->out, job->shown ? "\n]}\n" : "{\"functions\":[]}\n");
    return invocation_flush(job->invocation, &job->out, error);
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
    invocation->session.rewindable = true;
    return check_annotate_options(&settings->options, error);
}

static bool run(struct invocation *invocation, void *context, struct error *error)
{
    struct settings *settings = context;
    if (!apply_settings(invocation, settings, error))
        return false;
    struct profile_options options = {0};
    annotation_requirements(&options);
    AUTO_PROFILE struct profile *profile = start_profile(invocation, options);
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    if (!session || !load_session(invocation, session, profile, error) ||
        !finish_profile(invocation, profile, error))
        return false;
    struct job job = {invocation, settings, session, {&settings->options}};
    bool ok = (settings->symbol ? show_symbol : show_sampled)(&job, profile, error) &&
              conclude(&job, error);
    annotators_free(&job.annotators);
    table_free(&job.wanted);
    table_free(&job.omissions);
    arena_free(&job.arena);
    text_free(&job.out);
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
