/* Completion scripts: commands, then each command's flags, and file names for the rest. */
#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/help.h"

void bash_completion(struct text *out)
{
    text_add(out, "_perfatlas() {\n"
                  "    local word=${COMP_WORDS[COMP_CWORD]} at=1 choices=\n"
                  "    [[ ${COMP_WORDS[1]} != --buildid-dir ]] || at=3\n"
                  "    if ((COMP_CWORD == at)); then\n"
                  "        choices='--buildid-dir --help --version record");
    for (const struct command *const *command = all_commands; *command; command++)
        text_format(out, " %s", (*command)->name);
    text_add(out, "'\n    elif [[ $word == -* ]]; then\n        case ${COMP_WORDS[at]} in\n");
    for (const struct command *const *command = all_commands; *command; command++) {
        text_format(out, "        %s) choices='", (*command)->name);
        AUTO_ARRAY flag_list flags = flags_of(*command);
        array_each (offered, &flags)
            if (offered->flag->help)
                text_format(out, " --%s", offered->flag->name);
        text_add(out, "' ;;\n");
    }
    text_add(out, "        esac\n    fi\n"
                  "    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n}\n"
                  "complete -o default -F _perfatlas perfatlas\n");
}

static void add_zsh_choice(struct text *out, const char *prefix, const char *name, const char *help)
{
    AUTO_FREE char *choice = memory_format("%s%s:%s", prefix, name, help);
    text_add(out, "        ");
    text_add_shell_word(out, choice);
    text_add_char(out, '\n');
}

void zsh_completion(struct text *out)
{
    text_add(out, "#compdef perfatlas\nlocal -a choices\nlocal at=2\n"
                  "[[ $words[2] != --buildid-dir ]] || at=4\n"
                  "if ((CURRENT == at)); then\n    choices=(\n");
    for (const struct command *const *command = all_commands; *command; command++)
        add_zsh_choice(out, "", (*command)->name, (*command)->summary);
    add_zsh_choice(out, "", "record", RECORD_SUMMARY);
    text_add(out, "    )\nelif [[ $PREFIX == -* ]]; then\n    case $words[at] in\n");
    for (const struct command *const *command = all_commands; *command; command++) {
        text_format(out, "    %s) choices=(\n", (*command)->name);
        AUTO_ARRAY flag_list flags = flags_of(*command);
        array_each (offered, &flags)
            if (offered->flag->help)
                add_zsh_choice(out, "--", offered->flag->name, offered->flag->help);
        text_add(out, "    ) ;;\n");
    }
    text_add(out,
             "    esac\nfi\nif (($#choices)); then _describe perfatlas choices; else _files; fi\n");
}
