#pragma once

#include "cli/command.h"

extern const struct command sched_command;

/* As in perf, -s and -p mean one thing after `latency`, and another after `timehist`. */
const struct command *sched_command_for(char **words);
