/* The commands, in the order of the help. */
#pragma once

#include "cli/command.h"

/* Up to a NULL. */
extern const struct command *const all_commands[];

const struct command *command_named(const char *name);
/* Fails. `words` start with what is no command of ours, and end with NULL. */
bool unknown_command(char **words, struct error *error);
