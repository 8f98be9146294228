/* Picks the command, and turns its outcome into an exit status. */
#include "cli/commands.h"
#include "cli/heap.h"
#include "cli/help.h"
#include "cli/invocation.h"
#include "cli/kvm.h"
#include "cli/mem.h"
#include "cli/output.h"
#include "cli/record.h"
#include "cli/sched.h"
#include "tui/terminal.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

/* Reading a mapped file past its new end raises SIGBUS. */
static void on_shrunken_file(int number)
{
    (void)number;
    static const char message[] = "perfatlas: an input file shrank or became unreadable while it "
                                  "was being read; try again when nothing is writing to it\n";
    output_abandon();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

static void handle_signals(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_shrunken_file}, NULL);
    /* Both become errors of write(). */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static bool print(struct text *text, struct error *error)
{
    return file_write(STDOUT_FILENO, "standard output", text->data, text->size, error);
}

/* help [--man | --bash | --zsh] [COMMAND] */
static bool help(char **words, struct error *error)
{
    const char *form = *words && **words == '-' ? *words++ : NULL;
    const struct command *command = *words ? command_named(*words) : NULL;
    if (*words && !command && !same_string(*words, "record"))
        return unknown_command(words, error);
    AUTO_TEXT struct text text = {0};
    if (same_string(form, "--man"))
        manual_page(&text, command);
    else if (same_string(form, "--bash"))
        bash_completion(&text);
    else if (same_string(form, "--zsh"))
        zsh_completion(&text);
    else if (command)
        help_for_command(&text, command);
    else
        help_for_program(&text);
    return print(&text, error);
}

static bool dispatch(void *context, struct error *error)
{
    char **argv = context;
    char **words = argv + 1;
    const char *buildid_dir = NULL;
    for (; *words; words++) {
        if (starts_with(*words, "--buildid-dir="))
            buildid_dir = strchr(*words, '=') + 1;
        else if (same_string(*words, "--buildid-dir") && words[1])
            buildid_dir = *++words;
        else if (!same_string(*words, "--no-pager"))
            break;
    }
    const char *word = *words;
    if (!word)
        return usage_failure(error,
                             "give a command, such as report or script; see perfatlas --help");
    if (same_string(word, "record") || asks_to_record_memory(words) ||
        (same_string(word, "sched") && same_string(words[1], "record")))
        return run_real_perf(argv, error);
    handle_signals();
    heap_use_huge_pages();
    if (same_string(word, "help") || same_string(word, "--help") || same_string(word, "-h"))
        return help(words + 1, error);
    if (same_string(word, "version") || same_string(word, "--version") || same_string(word, "-v")) {
        AUTO_TEXT struct text text = {0};
        text_add(&text, "perfatlas " PERFATLAS_VERSION "\n");
        return print(&text, error);
    }
    const struct command *command = command_named(word);
    if (!command)
        return unknown_command(words, error);
    if (command == &kvm_command)
        return run_kvm(argv, words, buildid_dir, error);
    if (command == &sched_command)
        command = sched_command_for(words);
    int count = 0;
    while (words[count])
        count++;
    return invoke(command, count, words, buildid_dir, error);
}

static bool report_failure(void *context, struct error *unused)
{
    (void)unused;
    say("%s", ((const struct error *)context)->message);
    return true;
}

int main(int argc, char **argv)
{
    struct error error = {0};
    if (argc < 1)
        return EXIT_USAGE;
    if (memory_guard(dispatch, argv, &error) || error.kind == ERROR_CLOSED_PIPE)
        return EXIT_SUCCESS;
    output_abandon();
    if (!memory_guard(report_failure, &error, NULL))
        fputs("perfatlas: out of memory\n", stderr);
    return error.kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
