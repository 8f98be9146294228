#include "cli/report_browse.h"

#include "base/lines.h"
#include "cli/inputs.h"
#include "replay/count.h"
#include "tui/browser.h"

#include <inttypes.h>

struct recounting {
    const struct invocation *invocation;
    const struct profile *whole;
    struct session *session;
};

bool report_can_choose_time(const struct invocation *invocation)
{
    const char *time = invocation->replay.filter.time;
    return invocation->inputs.count == 1 && !is_parquet_file(invocation->inputs.items[0]) &&
           !(time && strchr(time, strchr(time, '%') ? ',' : ' '));
}

static struct profile *recount(void *context, struct range times, struct activity *activity,
                               struct error *error)
{
    const struct recounting *recounting = context;
    const uint64_t second = NANOSECONDS_PER_SECOND;
    AUTO_FREE char *time =
        memory_format("%" PRIu64 ".%09" PRIu64 ",%" PRIu64 ".%09" PRIu64, times.first / second,
                      times.first % second, times.last / second, times.last % second);
    struct replay_options options = recounting->invocation->replay;
    options.filter.time = time;
    options.activity = activity;
    options.on_progress = NULL;
    struct profile *profile = profile_create(&recounting->whole->options);
    if (!count_session(profile, recounting->session, &options, NULL, error)) {
        profile_destroy(profile);
        return NULL;
    }
    profile_snapshot(profile, false);
    return profile;
}

bool report_browse(struct report_plan *plan, struct profile *profile, struct session *session,
                   struct error *error)
{
    struct recounting recounting = {plan->invocation, profile, session};
    struct browser_input input = {profile,
                                  &plan->rows,
                                  &plan->style,
                                  &plan->settings->annotate,
                                  .activity = plan->invocation->replay.activity,
                                  recount,
                                  &recounting};
    return browse(&input, error);
}
