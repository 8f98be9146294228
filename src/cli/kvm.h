/* perfatlas kvm: perf's way to say which side of a KVM host another command is about. */
#pragma once

#include "cli/command.h"

extern const struct command kvm_command;

/* `words` start with "kvm" and end with NULL; `argv` is the whole command line. */
bool run_kvm(char **argv, char **words, const char *buildid_dir, struct error *error);
