/* Help, manual pages and shell completion, all made from the commands' tables. */
#pragma once

#include "cli/command.h"

#define TAGLINE "names, instructions and call stacks for Linux perf recordings"
#define RECORD_SUMMARY "run the real perf record; with --wall, record waits too"

void help_for_program(struct text *out);
void help_for_command(struct text *out, const struct command *command);

/* In roff. With a NULL command, the page of the program. */
void manual_page(struct text *out, const struct command *command);

void bash_completion(struct text *out);
void zsh_completion(struct text *out);

/* As help shows it: "-i, --input FILE". */
struct offered_flag;
void add_flag_synopsis(struct text *out, const struct offered_flag *offered);
