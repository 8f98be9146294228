/* `perfatlas report --calls`. */
#pragma once

#include "cli/report_plan.h"

bool run_report_calls(struct invocation *invocation, const struct report_settings *settings,
                      struct error *error);
