/* Opening, closing, and what is known of a recording as a whole. */
#include "api/handle.h"
#include "resolve/anonymous.h"

#include <stdio.h>

enum { KNOWN_FLAGS = PFA_NO_STACKS | PFA_NO_INLINE | PFA_NO_DEMANGLE | PFA_NO_TRACE };

const char *pfa_version(void)
{
    return PERFATLAS_VERSION;
}

static bool make_printable(void *context, struct error *unused)
{
    (void)unused;
    struct pfa_error *error = context;
    AUTO_TEXT struct text shown = {0};
    text_add_printable(&shown, error->message, strlen(error->message));
    snprintf(error->message, sizeof error->message, "%s", text_string(&shown));
    return true;
}

bool api_call(bool (*work)(void *call, struct error *error), void *call, struct pfa_error *error)
{
    struct error cause = {0};
    if (memory_guard(work, call, &cause))
        return true;
    if (error) {
        snprintf(error->message, sizeof error->message, "%s", cause.message);
        memory_guard(make_printable, error, NULL);
    }
    return false;
}

bool api_check_idle(const struct pfa_recording *recording, struct error *error)
{
    return !recording->is_replaying ||
           failure(error, "this function cannot be called from inside pfa_each_sample()");
}

/* A program built with an older header has fewer options; one with a newer may not use more. */
static bool read_options(const struct pfa_options *given, struct pfa_options *options,
                         struct error *error)
{
    *options = (struct pfa_options){0};
    if (!given)
        return true;
    if (given->size < sizeof given->size)
        return failure(error, "set pfa_options.size to sizeof(struct pfa_options)");
    memcpy(options, given, MIN(given->size, sizeof *options));
    bool has_unknown = options->flags & ~(uint32_t)KNOWN_FLAGS;
    for (size_t i = sizeof *options; i < given->size; i++)
        has_unknown |= ((const uint8_t *)given)[i] != 0;
    return !has_unknown || failure(error, "libperfatlas " PERFATLAS_VERSION
                                          " does not know an option that is set; upgrade it");
}

static const char *kept(struct pfa_recording *recording, const char *string)
{
    return string ? arena_string(&recording->arena, string) : NULL;
}

static const char *shown(struct pfa_recording *recording, const char *string)
{
    return string ? printable(&recording->arena, string) : NULL;
}

static void describe(struct pfa_recording *recording)
{
    const struct session *session = recording->session;
    size_t count = recording_event_count(session->recording);
    const char **events = arena_new(&recording->arena, count, sizeof *events);
    for (size_t i = 0; i < count; i++)
        events[i] = recording_event(session->recording, i)->name;
    AUTO_ARRAY field_list fields = {0};
    data_fields_add_all(&fields, &recording->arena, resolver_context(session->resolver));
    const char **names = arena_new(&recording->arena, fields.count, sizeof *names);
    for (size_t i = 0; i < fields.count; i++)
        names[i] = fields.items[i]->name;
    recording->info = (struct pfa_info){
        .arch = session->arch ? session->arch->name : shown(recording, session->info->arch),
        .hostname = shown(recording, session->info->hostname),
        .os_release = shown(recording, session->info->os_release),
        .perf_version = shown(recording, session->info->perf_version),
        .events = events,
        .event_count = count,
        .big_endian = session->info->big_endian,
        .fields = names,
        .field_count = fields.count,
    };
}

struct opening {
    const char *path;
    const struct pfa_options *options;
    struct pfa_recording *recording;
};

static bool open_recording(void *call, struct error *error)
{
    struct opening *opening = call;
    struct pfa_options options;
    if (!read_options(opening->options, &options, error))
        return false;
    struct pfa_recording *recording = opening->recording = NEW(struct pfa_recording);
    for (const char *const *path = options.trust; path && *path; path++)
        array_push(&recording->trusted, kept(recording, *path));
    struct session_options session = {
        .locate = {.buildid_dir = kept(recording, options.buildid_dir),
                   .symfs = kept(recording, options.symfs),
                   .archive = kept(recording, options.archive),
                   .kallsyms = kept(recording, options.kallsyms),
                   .vmlinux = kept(recording, options.vmlinux),
                   .trusted = recording->trusted,
                   .hints_given = true},
        .resolver.no_demangle = options.flags & PFA_NO_DEMANGLE,
        .trace.itrace = kept(recording, options.itrace),
        .arch = kept(recording, options.arch),
        .no_trace = options.flags & PFA_NO_TRACE,
        .history = true,
        .never_map = true, /* a library may not catch SIGBUS */
        .jobs = 1,
    };
    recording->replay = (struct replay_options){
        .stacks = !(options.flags & PFA_NO_STACKS),
        .no_inline = options.flags & PFA_NO_INLINE,
        .max_stack = options.max_stack,
    };
    recording->session = session_open(kept(recording, opening->path), &session, error);
    if (recording->session)
        describe(recording);
    return recording->session;
}

struct pfa_recording *pfa_open(const char *path, const struct pfa_options *options,
                               struct pfa_error *error)
{
    struct opening opening = {path, options, NULL};
    if (api_call(open_recording, &opening, error))
        return opening.recording;
    pfa_close(opening.recording);
    return NULL;
}

void pfa_close(struct pfa_recording *recording)
{
    if (!recording)
        return;
    lookup_destroy(recording->lookup);
    session_close(recording->session);
    array_free(&recording->trusted);
    array_free(&recording->frames);
    array_free(&recording->stack);
    site_table_free(&recording->sites);
    table_free(&recording->fields);
    arena_free(&recording->arena);
    free(recording->explanation);
    free(recording);
}

const struct pfa_info *pfa_get_info(const struct pfa_recording *recording)
{
    return &recording->info;
}

struct hinting {
    struct pfa_recording *recording;
    const char *hint;
};

static bool add_hint(void *call, struct error *error)
{
    const struct hinting *hinting = call;
    struct pfa_recording *recording = hinting->recording;
    if (!api_check_idle(recording, error))
        return false;
    lookup_destroy(recording->lookup);
    recording->lookup = NULL;
    return anonymous_code_add_hint(resolver_anonymous_code(recording->session->resolver),
                                   hinting->hint, error) &&
           session_place_candidates(recording->session, error);
}

int pfa_add_map_hint(struct pfa_recording *recording, const char *hint, struct pfa_error *error)
{
    return api_call(add_hint, &(struct hinting){recording, hint}, error) ? 0 : -1;
}

const char *pfa_warning(struct pfa_recording *recording, size_t index)
{
    const string_list *lines = &recording->session->notes.lines;
    return index < lines->count ? lines->items[index] : NULL;
}
