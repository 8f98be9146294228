/* The commands, in the order of the help. */
#pragma once

#include "cli/command.h"

/* Up to a NULL. */
extern const struct command *const all_commands[];

const struct command *command_named(const char *name);
