/* Opens the browser on what `report` has counted, and counts again for a range of time. */
#pragma once

#include "cli/report_plan.h"
#include "query/activity.h"

/* Whether there is one span of one recording, of which any part can be counted again. */
bool report_can_choose_time(const struct invocation *invocation);
/* If that is so, the invocation's replay has had an activity, and `session` is still open. */
bool report_browse(struct report_plan *plan, struct profile *profile, struct session *session,
                   struct error *error);
