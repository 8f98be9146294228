#include "cli/load_profile.h"

#include "analysis/sql/parquet_profile.h"
#include "base/file_cache.h"
#include "cli/inputs.h"
#include "perfdata/sched.h"
#include "replay/count.h"

/* Each recording reads the lists for itself, and a pipe would be empty for the second. */
static bool check_lists_can_repeat(const struct invocation *invocation, struct error *error)
{
    struct stat status;
    array_each (path, &invocation->session.resolver.hint_lists)
        if (stat(*path, &status) == 0 && S_ISFIFO(status.st_mode))
            return usage_failure(
                error,
                "--map-adjustments %s: a pipe serves one recording; for several, save it to a file",
                *path);
    return true;
}

static struct profile *new_profile(const struct invocation *invocation,
                                   struct profile_options options, const string_list *paths)
{
    options.is_merge = paths->count > 1;
    array_each (path, paths) {
        if (options.keep_code && is_parquet_file(*path)) {
            options.keep_code = false;
            options.sample_detail &= ~(unsigned)BY_ADDRESS;
        }
    }
    options.stack_detail |= invocation->replay.no_inline ? 0 : BY_INLINED_CALLS;
    return profile_create(&options);
}

struct profile *start_profile(const struct invocation *invocation, struct profile_options options)
{
    return new_profile(invocation, options, &invocation->inputs);
}

/* One long wait is one switch, so the counts are easily mistaken for where the time went. */
static void warn_of_switch_counts(struct invocation *invocation, const struct recording *recording)
{
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        enum sched_kind kind = sched_kind_of(event);
        if ((kind == SCHED_SWITCH || kind == SCHED_SWITCH_COUNT) &&
            recording_sample_count(recording, event) &&
            filter_wants_event(&invocation->replay.filter, event->name)) {
            notes_add(invocation_notes(invocation),
                      "%s counts switches, however long each wait was; for the time spent "
                      "waiting, use --event off-cpu",
                      event->name);
            return;
        }
    }
}

bool load_session(struct invocation *invocation, struct session *session, struct profile *profile,
                  struct error *error)
{
    bool is_merge = profile->options.is_merge;
    if (is_merge)
        file_cache_start_recording();
    AUTO(tally_free) struct tally tally = {0};
    if ((is_merge && !check_lists_can_repeat(invocation, error)) ||
        !count_session(profile, session, &invocation->replay, &tally, error))
        return false;
    if (profile->options.keep_code)
        space_keep_kernel(session->space);
    invocation_account(invocation, session, &tally);
    warn_of_switch_counts(invocation, session->recording);
    if (is_merge && !profile->recordings.items[profile->recordings.count - 1].is_needed)
        invocation_close(invocation, session);
    return true;
}

bool load_tables(struct invocation *invocation, const string_list *paths, struct profile *profile,
                 struct error *error)
{
    AUTO_ARRAY string_list tables = {0};
    array_each (path, paths)
        if (is_parquet_file(*path))
            array_push(&tables, *path);
    const struct replay_options *options = &invocation->replay;
    return !tables.count ||
           (count_parquet_files(profile, &tables, &options->filter, options->keep_unselected,
                                invocation->out.jobs, error) &&
            (profile->options.is_merge ||
             filter_check_events(&options->filter, &profile->recorded_events, tables.items[0],
                                 error)));
}

bool finish_profile(struct invocation *invocation, struct profile *profile, struct error *error)
{
    profile_snapshot(profile, false);
    if (profile->options.is_merge &&
        !filter_check_events(&invocation->replay.filter, &profile->recorded_events, NULL, error))
        return false;
    array_each (recording, &profile->recordings)
        if (!profile->entries.count)
            notes_add(invocation_notes(invocation), "%s%s%s", recording->path,
                      recording->why_empty ? ": " : " has no samples",
                      recording->why_empty ? recording->why_empty : "");
    return true;
}

static struct profile *load_paths(struct invocation *invocation, struct profile_options options,
                                  const string_list *paths, struct error *error)
{
    struct profile *profile = new_profile(invocation, options, paths);
    bool loaded = load_tables(invocation, paths, profile, error);
    for (size_t i = 0; loaded && i < paths->count; i++) {
        if (is_parquet_file(paths->items[i]))
            continue;
        struct session *session = invocation_open(invocation, paths->items[i], error);
        loaded = session && load_session(invocation, session, profile, error);
    }
    if (loaded && finish_profile(invocation, profile, error))
        return profile;
    profile_destroy(profile);
    return NULL;
}

struct profile *load_profile(struct invocation *invocation, const struct profile_options *options,
                             struct error *error)
{
    return load_paths(invocation, *options, &invocation->inputs, error);
}

static void override(const char **option, const char *value)
{
    if (value)
        *option = value;
}

struct profile *load_side(struct invocation *invocation, const char *path,
                          const struct side_sources *sources, struct profile_options options,
                          struct error *error)
{
    if (!check_lists_can_repeat(invocation, error))
        return NULL;
    struct locate_options *locate = &invocation->session.locate, shared = *locate;
    override(&locate->symfs, sources->symfs);
    override(&locate->buildid_dir, sources->buildid_dir);
    override(&locate->archive, sources->archive);
    override(&locate->kallsyms, sources->kallsyms);
    override(&locate->vmlinux, sources->vmlinux);
    struct profile *profile = load_paths(invocation, options, &(string_list){&path, 1}, error);
    *locate = shared;
    return profile;
}
