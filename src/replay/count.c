#include "replay/count.h"

#include "query/activity.h"
#include "query/counter.h"

struct counting_worker {
    struct counter *counter;
    struct activity *activity; /* or NULL */
};

struct counting {
    struct profile *profile;
    struct session *session;
    profile_event_list events;
    struct activity *activity;
    ARRAY(struct counting_worker *) workers;
};

static void counting_free(struct counting *counting)
{
    array_each (worker, &counting->workers) {
        counter_destroy((*worker)->counter);
        if ((*worker)->activity)
            activity_free((*worker)->activity);
        free((*worker)->activity);
        free(*worker);
    }
    array_free(&counting->workers);
    array_free(&counting->events);
}

static void *start_worker(void *context, struct lookup *lookup)
{
    struct counting *counting = context;
    struct counter *counter = counter_create(counting->profile, &counting->events, lookup,
                                             counting->session->unwind_tables);
    struct counting_worker *worker = NEW(struct counting_worker);
    *worker =
        (struct counting_worker){counter, counting->activity ? NEW_APART(struct activity) : NULL};
    array_push(&counting->workers, worker);
    return worker;
}

static void count_samples(void *context, const struct sample_group *group)
{
    struct counting_worker *worker = context;
    counter_add(worker->counter, group);
    for (size_t i = 0; worker->activity && i < group->count; i++)
        activity_add(worker->activity, group->items[i]);
}

static struct profile_recording describe(struct profile *profile, struct session *session,
                                         struct text *why_empty)
{
    const struct recording_info *info = session->info;
    struct interner *strings = &profile->sites.strings;
    struct profile_recording recording = {
        .path = intern_string(strings, info->path),
        .lost_samples = recording_progress(session->recording).lost_samples,
    };
    if (why_empty->size)
        recording.why_empty = intern_string(strings, text_string(why_empty));
    if (info->last_sample_time > info->first_sample_time) {
        recording.duration = info->last_sample_time - info->first_sample_time;
        if (info->wall_time)
            recording.wall_start = info->wall_time + info->first_sample_time - info->clock_time;
    }
    return recording;
}

struct replay_options options_for_counting(const struct replay_options *options,
                                           const struct profile_options *wanted)
{
    struct replay_options replaying = *options;
    replaying.stacks = wanted->stacks;
    /* Inlined calls are found once for each distinct frame, not for each sample. */
    replaying.inlines_later = !options->no_inline;
    replaying.no_inline = true;
    replaying.brief_views = true;
    replaying.strays_alike = true;
    replaying.filter.is_of_merge = wanted->is_merge;
    replaying.filter.by_branch = wanted->branches;
    replaying.shows_branch_names = wanted->branches || wanted->branch_history;
    return replaying;
}

bool count_session(struct profile *profile, struct session *session,
                   const struct replay_options *options, struct tally *tally, struct error *error)
{
    const struct profile_options *wanted = &profile->options;
    struct replay_options replaying = options_for_counting(options, wanted);
    AUTO_TEXT struct text why_empty = {0};
    replaying.why_empty = &why_empty;

    AUTO(counting_free)
    struct counting counting = {profile, session,
                                profile_add_events(profile, session->recording, &options->filter),
                                options->activity};
    struct sink sink = {&counting, start_worker, .samples = count_samples};
    uint32_t known_before = profile->sites.sites.count + profile->first_hits.count;
    if (!replay(session, &replaying, &sink, tally, error))
        return false;
    array_each (worker, &counting.workers) {
        counter_flush((*worker)->counter);
        if (options->activity)
            activity_merge(options->activity, (*worker)->activity);
    }
    struct profile_recording recording = describe(profile, session, &why_empty);
    recording.is_needed =
        wanted->keep_code && profile->sites.sites.count + profile->first_hits.count > known_before;
    array_push(&profile->recordings, recording);
    return true;
}
