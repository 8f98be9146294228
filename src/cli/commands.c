#include "cli/commands.h"

extern const struct command report_command, script_command, annotate_command, explain_command,
    flamegraph_command, export_command, diff_command, pack_command, buildid_list_command,
    evlist_command;

const struct command *const all_commands[] = {
    &report_command,
    &script_command,
    &annotate_command,
    &explain_command,
    &flamegraph_command,
    &export_command,
    &diff_command,
    &pack_command,
    &buildid_list_command,
    &evlist_command,
    NULL,
};

const struct command *command_named(const char *name)
{
    const struct command *const *command = all_commands;
    while (*command && !same_string((*command)->name, name))
        command++;
    return *command;
}
