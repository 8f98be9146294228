/* Runs one command, with the sessions, warnings and output that it uses. */
#pragma once

#include "cli/command.h"

/* `words[0]` is the command's name; `buildid_dir` is what was given before it, or NULL. */
bool invoke(const struct command *command, int count, char **words, const char *buildid_dir,
            struct error *error);
