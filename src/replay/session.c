#include "replay/session.h"

#include "base/workers.h"
#include "locate/bundle.h"
#include "locate/manifest.h"
#include "placement/placement.h"
#include "replay/infer_arch.h"
#include "replay/look_ahead.h"
#include "resolve/anonymous.h"
#include "unwind/stack.h"

/* Enough to pass the kernel's mapping and the first programs. */
enum { READ_AHEAD_RECORDS = 2048, JOBS_LIMIT = 256 };

static void drop_read_ahead(struct session *session)
{
    chunk_list_release(&session->held_ahead);
    table_free(&session->looked_ahead);
    session->read_ahead.count = session->read_ahead_used = 0;
}

size_t session_keep_ahead(struct session *session, size_t count)
{
    size_t size = 0;
    for (; count; count--) {
        const struct record *record = &session->read_ahead.items[session->read_ahead.count++];
        chunk_list_hold(&session->held_ahead, record->chunk);
        size += record->bytes.size;
    }
    return size;
}

bool session_rewind(struct session *session, struct error *error)
{
    space_restart(session->space);
    if (session->read_ahead.count && !session->read_ahead_used)
        return true;
    drop_read_ahead(session);
    return recording_rewind(session->recording, error);
}

enum read_result session_next(struct session *session, struct record *record, struct error *error)
{
    enum read_result result = READ_RECORD;
    if (session->read_ahead_used && session->read_ahead_used == session->read_ahead.count)
        drop_read_ahead(session);
    if (session->read_ahead.count)
        *record = session->read_ahead.items[session->read_ahead_used++];
    else
        result = recording_next(session->recording, record, error);
    if (session->is_live && result == READ_RECORD && record->type == RECORD_SAMPLE &&
        !look_ahead(session, record, error))
        return READ_FAILED;
    return result;
}

size_t session_next_samples(struct session *session, struct record *records, size_t limit,
                            size_t size)
{
    if (session->is_live) {
        size_t count = session->read_ahead.count ? count_looked_at(session, limit, size) : 0;
        for (size_t i = 0; i < count; i++)
            records[i] = session->read_ahead.items[session->read_ahead_used++];
        return count;
    }
    if (session->read_ahead_used < session->read_ahead.count)
        return 0;
    return recording_next_samples(session->recording, records, limit, size);
}

void session_apply(struct session *session, const struct record *record)
{
    space_apply(session->space, record);
    if (!session->kernel_seen && space_kernel_core(session->space)) {
        session->kernel_seen = true;
        locator_set_kernel(session->locator, space_kernel_core(session->space));
    }
}

enum read_result session_next_briefly(struct session *session, struct record *record,
                                      struct error *error)
{
    if (!space_era(session->space) || space_era_is_full(session->space))
        space_begin_era(session->space);
    enum read_result result = session_next(session, record, error);
    if (result == READ_RECORD)
        session_apply(session, record);
    return result;
}

static bool read_ahead(struct session *session, struct error *error)
{
    enum read_result result = READ_RECORD;
    record_list *ahead = &session->read_ahead;
    array_reserve(ahead, READ_AHEAD_RECORDS);
    while (ahead->count < READ_AHEAD_RECORDS &&
           (result = recording_next(session->recording, &ahead->items[ahead->count], error)) ==
               READ_RECORD)
        session_keep_ahead(session, 1);
    return result != READ_FAILED;
}

static bool unknown_arch(const char *name, struct error *error)
{
    AUTO_TEXT struct text known = {0};
    for (size_t i = 0; arch_at(i); i++)
        text_format(&known, "%s%s", i ? ", " : "", arch_at(i)->name);
    return usage_failure(error, "--arch %s: unknown architecture; choose from %s", name,
                         text_string(&known));
}

static bool choose_arch(struct session *session, struct error *error)
{
    if (session->options.arch) {
        session->arch = arch_by_name(session->options.arch);
        return session->arch || unknown_arch(session->options.arch, error);
    }
    session->arch = arch_in_headers(session->info);
    if (session->arch && !arch_widened(session->arch))
        return true;
    if (!read_ahead(session, error))
        return false;
    session->arch = arch_in_records(session->arch, session->info, session->read_ahead.items,
                                    session->read_ahead.count);
    return true;
}

/* The session's list of hints is its own: the bundle's, then the caller's. */
static void gather_hints(struct session *session, const string_list *given)
{
    string_list *hints = &session->options.resolver.hints;
    if (session->bundle)
        array_each (hint, bundle_hints(session->bundle))
            array_push(hints, *hint);
    array_each (hint, given)
        array_push(hints, *hint);
}

/* Placing a file takes a pass of its own, so a pipe is then saved first. */
static bool has_hint_without_address(const string_list *hints)
{
    array_each (hint, hints)
        if (!strchr(*hint, '@'))
            return true;
    return false;
}

static bool open_recording(struct session *session, const char *path, struct error *error)
{
    struct session_options *options = &session->options;
    if (!same_string(path, "-") && bundle_detect(path)) {
        session->bundle = bundle_open(path, error);
        if (!session->bundle)
            return false;
        if (!options->arch)
            options->arch = bundle_arch(session->bundle);
    }
    struct recording_options reading = {
        .rewindable = options->rewindable || options->history || options->text_pokes,
        .never_map = options->never_map,
        .notes = &session->notes,
    };
    if (session->bundle)
        reading.descriptors = bundle_recording(session->bundle, &reading.descriptor_count);
    session->recording = recording_open(path, &reading, error);
    if (session->recording)
        session->info = recording_info(session->recording);
    return session->recording;
}

static bool make_resolver(struct session *session, struct error *error)
{
    session->space = space_create(session->recording);
    bool *guest_code = &session->options.resolver.guest_code;
    *guest_code |= session->bundle && bundle_manifest(session->bundle)->guest_code;
    if (*guest_code)
        space_let_guests_run_vmm_code(session->space);
    session->locator = locator_create(&session->options.locate, session->recording, session->bundle,
                                      &session->notes, error);
    if (!session->locator)
        return false;
    session->is_live = !locator_can_reopen_recording(session->locator);
    struct resolver_context context = {
        .options = &session->options.resolver,
        .recording = session->recording,
        .info = session->info,
        .space = session->space,
        .locator = session->locator,
        .notes = &session->notes,
        .arch = session->arch,
    };
    session->resolver = resolver_create(&context, error);
    if (session->resolver)
        session->unwind_tables = unwind_tables_create();
    return session->resolver;
}

static bool make_history(struct session *session, struct error *error)
{
    space_begin_history(session->space);
    struct record record;
    enum read_result result;
    while ((result = session_next(session, &record, error)) == READ_RECORD) {
        /* The trace comes first, since it may give the record a time. */
        if (session->trace)
            trace_observe(session->trace, &record);
        session_apply(session, &record);
    }
    space_end_history(session->space);
    return result == READ_END;
}

static bool find_text_pokes(struct session *session, struct error *error)
{
    struct record record;
    enum read_result result;
    while ((result = session_next_briefly(session, &record, error)) == READ_RECORD)
        ;
    space_keep_kernel(session->space);
    return result == READ_END;
}

static bool show_samples(struct session *session, struct placer *placer, struct error *error)
{
    if (session->is_live)
        return failure(error, "a file without an address cannot be placed while a pipe is read; "
                              "save the recording, or give the file with --map-adjustment");
    if (!session_rewind(session, error))
        return false;
    struct record record;
    enum read_result result;
    while ((result = session_next(session, &record, error)) == READ_RECORD) {
        if (record.type == RECORD_SAMPLE) {
            struct view view = space_view(session->space, &record);
            placer_add_sample(placer, &record, &view);
        } else {
            session_apply(session, &record);
        }
    }
    return result == READ_END;
}

bool session_place_candidates(struct session *session, struct error *error)
{
    string_list paths = anonymous_code_take_candidates(resolver_anonymous_code(session->resolver));
    if (!paths.count)
        return true;
    struct placer *placer = placer_create(session->resolver, session->unwind_tables, &paths,
                                          session->options.locate.symfs, error);
    array_free(&paths);
    if (!placer)
        return false;
    bool done = show_samples(session, placer, error) && placer_finish(placer, error);
    placer_destroy(placer);
    return done && session_rewind(session, error);
}

static bool start(struct session *session, const char *path, const string_list *hints,
                  struct error *error)
{
    struct session_options *options = &session->options;
    if (options->trace.itrace && !trace_check_options(options->trace.itrace, error))
        return false;
    options->rewindable |= has_hint_without_address(hints);
    if (!open_recording(session, path, error))
        return false;
    gather_hints(session, hints);
    options->locate.never_map = options->never_map;
    options->locate.hints_given = hints->count || options->resolver.hint_lists.count;
    if (!choose_arch(session, error) || !make_resolver(session, error) ||
        !session_place_candidates(session, error))
        return false;
    if (session->info->trace_type && !options->no_trace) {
        /* The decoder reads the start of the recording itself. */
        drop_read_ahead(session);
        if (!recording_rewind(session->recording, error))
            return false;
        session->trace = trace_create(session->recording, session->resolver, &options->trace);
    }
    if (options->history || session->trace)
        return make_history(session, error);
    return !options->text_pokes || find_text_pokes(session, error);
}

struct session *session_open(const char *path, const struct session_options *options,
                             struct error *error)
{
    struct session *session = NEW(struct session);
    session->options = *options;
    session->options.resolver.hints = (string_list){0};
    session->options.jobs = MIN(options->jobs ? options->jobs : available_cores(), JOBS_LIMIT);
    session->options.trace.jobs = session->options.jobs;
    if (start(session, path, &options->resolver.hints, error))
        return session;
    session_close(session);
    return NULL;
}

void session_close(struct session *session)
{
    if (!session)
        return;
    drop_read_ahead(session);
    array_free(&session->read_ahead);
    array_free(&session->held_ahead);
    if (session->trace)
        trace_destroy(session->trace);
    if (session->unwind_tables)
        unwind_tables_destroy(session->unwind_tables);
    resolver_destroy(session->resolver);
    if (session->locator)
        locator_destroy(session->locator);
    space_destroy(session->space);
    if (session->recording)
        recording_close(session->recording);
    if (session->bundle)
        bundle_close(session->bundle);
    array_free(&session->options.resolver.hints);
    notes_free(&session->notes);
    free(session);
}
