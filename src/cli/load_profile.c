#include "cli/load_profile.h"

bool load_session(struct invocation *invocation, struct session *session,
                  const struct profile_options *options, struct profile *profile,
                  struct error *error)
{
    AUTO(tally_free) struct tally tally = {0};
    if (!profile_add(profile, session, options, &tally, error))
        return false;
    invocation_account(invocation, session, &tally);
    return true;
}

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

bool open_inputs(struct invocation *invocation, session_list *sessions, struct error *error)
{
    if (invocation->inputs.count > 1 && !check_lists_can_repeat(invocation, error))
        return false;
    array_each (path, &invocation->inputs) {
        struct session *session = invocation_open(invocation, *path, error);
        if (!session)
            return false;
        array_push(sessions, session);
    }
    return true;
}

bool load_sessions(struct invocation *invocation, const session_list *sessions,
                   const struct profile_options *options, struct profile *profile,
                   struct error *error)
{
    AUTO_FREE const struct recording **recordings = memory_new(sessions->count, sizeof *recordings);
    for (size_t i = 0; i < sessions->count; i++)
        recordings[i] = sessions->items[i]->recording;
    if (!filter_check_events(&options->replay.filter, recordings, sessions->count, error))
        return false;
    struct profile_options merging = *options;
    merging.replay.filter.events_checked = true;
    array_each (session, sessions)
        if (!load_session(invocation, *session, &merging, profile, error))
            return false;
    return true;
}

bool load_profile(struct invocation *invocation, const struct profile_options *options,
                  struct profile *profile, struct error *error)
{
    session_list sessions = {0};
    bool loaded = open_inputs(invocation, &sessions, error) &&
                  load_sessions(invocation, &sessions, options, profile, error);
    array_free(&sessions);
    return loaded;
}

static void override(const char **option, const char *value)
{
    if (value)
        *option = value;
}

bool load_side(struct invocation *invocation, const char *path, const struct side_sources *sources,
               const struct profile_options *options, struct profile *profile, struct error *error)
{
    if (!check_lists_can_repeat(invocation, error))
        return false;
    struct locate_options *locate = &invocation->session.locate, shared = *locate;
    override(&locate->symfs, sources->symfs);
    override(&locate->buildid_dir, sources->buildid_dir);
    override(&locate->archive, sources->archive);
    override(&locate->kallsyms, sources->kallsyms);
    override(&locate->vmlinux, sources->vmlinux);
    struct session *session = invocation_open(invocation, path, error);
    *locate = shared;
    return session && load_session(invocation, session, options, profile, error);
}

bool note_if_empty(const struct profile *profile)
{
    if (profile->entries.count)
        return true;
    array_each (session, &profile->sessions)
        notes_add(&(*session)->notes, "%s has no samples, or none that the filters keep",
                  (*session)->info->path);
    return false;
}
