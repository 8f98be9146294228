/* Manual pages. */
#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/help.h"

/* Text as roff prints it unchanged, ending with a newline. */
static void add_roff(struct text *out, const char *text)
{
    for (; *text; text++) {
        bool at_line_start = out->data[out->size - 1] == '\n';
        if (at_line_start && (*text == '.' || *text == '\''))
            text_add(out, "\\&");
        if (*text == '\\')
            text_add(out, "\\e");
        else if (*text == '-')
            text_add(out, "\\-");
        else if (*text == '\'')
            text_add(out, "\\(aq");
        else
            text_add_char(out, *text);
    }
    if (out->data[out->size - 1] != '\n')
        text_add_char(out, '\n');
}

static void add_options(struct text *out, const struct command *command)
{
    AUTO_ARRAY flag_list flags = flags_of(command);
    text_add(out, ".SH OPTIONS\n");
    const char *heading = flags.items[0].heading;
    array_each (offered, &flags) {
        if (!offered->flag->help)
            continue;
        if (!same_string(heading, offered->heading))
            text_format(out, ".SS %s\n", offered->heading);
        heading = offered->heading;
        AUTO_TEXT struct text synopsis = {0};
        add_flag_synopsis(&synopsis, offered);
        text_add(out, ".TP\n.B ");
        add_roff(out, text_string(&synopsis));
        add_roff(out, offered->flag->help);
    }
}

static void add_command_page(struct text *out, const struct command *command)
{
    text_format(out, ".SH NAME\nperfatlas\\-%s \\- ", command->name);
    add_roff(out, command->summary);
    text_format(out, ".SH SYNOPSIS\n.B perfatlas %s\n[OPTIONS] ", command->name);
    add_roff(out, command->arguments ? command->arguments : "");
    text_add(out, ".SH DESCRIPTION\n");
    add_roff(out, command->description);
    add_options(out, command);
    text_add(out, ".SH EXAMPLES\n.nf\n");
    add_roff(out, command->examples);
    text_add(out, ".fi\n.SH SEE ALSO\n.BR perfatlas (1)\n");
}

static void add_program_page(struct text *out)
{
    text_add(out,
             ".SH NAME\nperfatlas \\- " TAGLINE "\n"
             ".SH SYNOPSIS\n.B perfatlas\n[\\-\\-buildid\\-dir DIR] COMMAND [OPTIONS]\n"
             ".SH DESCRIPTION\nperfatlas reads a recording that perf made on any machine. It gives "
             "each address its name, or says why it cannot.\n.SH COMMANDS\n");
    for (const struct command *const *command = all_commands; *command; command++) {
        text_format(out, ".TP\n.BR perfatlas\\-%s (1)\n", (*command)->name);
        add_roff(out, (*command)->summary);
    }
    text_add(
        out,
        ".TP\n.B perfatlas record\n" RECORD_SUMMARY "\n"
        ".SH ENVIRONMENT\n"
        ".TP\n.B DEBUGINFOD_URLS\nServers to fetch files from, by build\\-id. Unset, no "
        "network is used.\n"
        ".TP\n.B NO_COLOR\nIf set, output has no colour.\n"
        ".TP\n.B PERFATLAS_LLVM, PERFATLAS_CAPSTONE\nThe path of that disassembler's library.\n"
        ".TP\n.B PERFATLAS_DUCKDB\nThe path of DuckDB's library, for query and Parquet.\n"
        ".TP\n.B TMPDIR\nWhere a pipe is spooled, and a bundle is unpacked.\n"
        ".SH EXIT STATUS\n0 on success, 1 on failure, 2 for a mistake in the command line.\n"
        ".SH SEE ALSO\n.BR perf\\-record (1)\n");
}

void manual_page(struct text *out, const struct command *command)
{
    text_format(out, ".TH perfatlas%s%s 1 \"\" \"perfatlas " PERFATLAS_VERSION "\"\n",
                command ? "-" : "", command ? command->name : "");
    if (command)
        add_command_page(out, command);
    else
        add_program_page(out);
}
