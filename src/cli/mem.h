/* What `mem` and `c2c` have in common: each has a report, and leaves recording to perf. */
#pragma once

#include "cli/report_plan.h"

/* `words` start with the command's name, and end with NULL. */
bool asks_to_record_memory(char **words);
/* Checks that the argument is "report", and has trace decoded to one sample for each access. */
bool start_memory_report(struct invocation *invocation, const char *command, struct error *error);
/* For --mem-mode: samples weigh their latency, and the usual keys are those that were recorded. */
bool plan_memory_mode(struct report_plan *plan, struct sort_request *request, struct error *error);
