#include "cli/commands.h"

extern __attribute__((weak)) const struct command report_command, script_command, annotate_command,
    explain_command, flamegraph_command, export_command, diff_command, pack_command,
    buildid_list_command, evlist_command;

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
    for (size_t i = 0; i + 1 < COUNT_OF(all_commands); i++)
        if (all_commands[i] && same_string(all_commands[i]->name, name))
            return all_commands[i];
    return NULL;
}
