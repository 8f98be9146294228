#include "cli/commands.h"

#include "cli/kvm.h"
#include "cli/sched.h"

extern const struct command report_command, top_command, script_command, annotate_command,
    explain_command, flamegraph_command, export_command, query_command, diff_command, pack_command,
    buildid_list_command, mem_command, c2c_command, evlist_command;

const struct command *const all_commands[] = {
    &report_command,
    &script_command,
    &annotate_command,
    &explain_command,
    &flamegraph_command,
    &export_command,
    &query_command,
    &diff_command,
    &mem_command,
    &c2c_command,
    &sched_command,
    &pack_command,
    &buildid_list_command,
    &evlist_command,
    &kvm_command,
    &top_command,
    NULL,
};

const struct command *command_named(const char *name)
{
    const struct command *const *command = all_commands;
    while (*command && !same_string((*command)->name, name))
        command++;
    return *command;
}

static bool is_perf_command(const char *word)
{
    static const char *const names[] = {"archive",  "bench", "buildid-cache", "check",     "config",
                                        "daemon",   "data",  "ftrace",        "inject",    "iostat",
                                        "kallsyms", "kmem",  "kwork",         "list",      "lock",
                                        "probe",    "stat",  "test",          "timechart", "trace"};
    return INDEX_OF(names, word) >= 0;
}

bool unknown_command(char **words, struct error *error)
{
    if (!is_perf_command(*words))
        return usage_failure(error, "there is no %s %s; see perfatlas --help",
                             **words == '-' ? "flag" : "command", *words);
    AUTO_TEXT struct text line = {0};
    for (char **word = words; *word; word++) {
        text_add_char(&line, ' ');
        text_add_shell_word(&line, *word);
    }
    return usage_failure(error, "%s is a command of perf that perfatlas lacks; run: perf%s", *words,
                         text_string(&line));
}
