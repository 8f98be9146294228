#include "cli/help.h"

#include "base/lines.h"
#include "cli/commands.h"
#include "cli/flags.h"

enum { HELP_COLUMN = 30, LINE_WIDTH = 100 };

void help_for_program(struct text *out)
{
    text_add(out, "perfatlas: " TAGLINE
                  "\n\nUsage: perfatlas [--buildid-dir DIR] COMMAND [OPTIONS]\n\nCommands:\n");
    for (const struct command *const *command = all_commands; *command; command++)
        text_format(out, "  %-14s%s\n", (*command)->name, (*command)->summary);
    text_format(out, "  %-14s%s\n", "record", RECORD_SUMMARY);
    text_add(
        out,
        "\nExamples:\n"
        "  perf record -g ./program && perfatlas report\n"
        "  perfatlas flamegraph -i perf.data -o profile.html\n"
        "  perfatlas explain -i board.data --symfs rootfs/\n"
        "\nperfatlas COMMAND --help describes a command; perfatlas --version prints the version.\n"
        "Exit status: 0 success, 1 failure, 2 usage.\n");
}

void add_flag_synopsis(struct text *out, const struct offered_flag *offered)
{
    const struct flag *flag = offered->flag;
    if (offered->letter)
        text_format(out, "-%c, ", offered->letter);
    text_format(out, "--%s", flag->name);
    if (!flag->value)
        return;
    if (flag->kind == FLAG_ATTACHED)
        text_format(out, "[=%s]", flag->value);
    else if (flag->kind == FLAG_OPTIONAL)
        text_format(out, " [%s]", flag->value);
    else
        text_format(out, " %s", flag->value);
}

static void add_flag_help(struct text *out, const struct offered_flag *offered)
{
    size_t line_start = out->size;
    text_add(out, offered->letter ? "  " : "      ");
    add_flag_synopsis(out, offered);
    struct span rest = span_of_string(offered->flag->help);
    for (bool first = true; rest.size; first = false) {
        struct span word = take_field(&rest);
        size_t column = out->size - line_start;
        if (first ? column >= HELP_COLUMN - 1 : column + 1 + word.size > LINE_WIDTH) {
            text_add_char(out, '\n');
            line_start = out->size;
            column = 0;
        }
        text_repeat(out, ' ', column < HELP_COLUMN ? HELP_COLUMN - column : 1);
        text_add_bytes(out, word.data, word.size);
    }
    text_add_char(out, '\n');
}

void help_for_command(struct text *out, const struct command *command)
{
    text_format(out, "Usage: perfatlas %s [OPTIONS]%s%s\n\n", command->name,
                command->arguments ? " " : "", command->arguments ? command->arguments : "");
    struct span description = span_trimmed(span_of_string(command->description));
    text_add_bytes(out, description.data, description.size);
    text_add_char(out, '\n');

    AUTO_ARRAY flag_list flags = flags_of(command);
    const char *heading = NULL;
    array_each (offered, &flags) {
        if (!offered->flag->help)
            continue;
        if (!same_string(heading, offered->heading))
            text_format(out, "\n%s:\n", offered->heading);
        heading = offered->heading;
        add_flag_help(out, offered);
    }

    text_add(out, "\nExamples:\n");
    struct lines lines = lines_of(span_of_string(command->examples));
    for (struct span line; lines_next(&lines, &line);)
        text_format(out, "  %.*s\n", (int)line.size, (const char *)line.data);
}
