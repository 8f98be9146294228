#include "cli/kvm.h"

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/invocation.h"
#include "cli/record.h"

struct sides {
    bool host;
    bool no_guest;
};

static const struct flag flags[] = {
    {"guest", 0, FLAG_CLEAR, offsetof(struct sides, no_guest), NULL,
     "keep the guests' samples (the default)"},
    {"no-guest", 0, FLAG_SET, offsetof(struct sides, no_guest), NULL, "drop them"},
    {"host", 0, FLAG_SET, offsetof(struct sides, host), NULL, "keep the host's samples too"},
    {"no-host", 0, FLAG_CLEAR, offsetof(struct sides, host), NULL, NULL},
    {0},
};

/* These flags may come before the command, or after it. */
static bool take_side(struct sides *sides, const char *word)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (starts_with(word, "--") && same_string(word + 2, flag->name)) {
            *(bool *)((char *)sides + flag->offset) = flag->kind == FLAG_SET;
            return true;
        }
    }
    return false;
}

static bool takes_next_word(const char *word)
{
    bool takes = false;
    AUTO_ARRAY flag_list known = flags_of(&kvm_command);
    array_each (offered, &known)
        if ((starts_with(word, "--") && same_string(word + 2, offered->flag->name)) ||
            (offered->letter && word[1] == offered->letter && !word[2]))
            takes = offered->flag->value && offered->flag->kind != FLAG_ATTACHED;
    return takes;
}

/* The word that names the command, or the final NULL. */
static char **find_command(char **words)
{
    char **word = words + 1;
    while (*word && **word == '-')
        word += takes_next_word(*word) && word[1] ? 2 : 1;
    return word;
}

/* Where perf kvm record writes. */
static char *default_input(struct sides sides)
{
    if (!sides.host)
        return "--input=perf.data.guest";
    return sides.no_guest ? "--input=perf.data.host" : "--input=perf.data.kvm";
}

static bool run_with_sides(const struct command *command, char **words, char **name,
                           const char *buildid_dir, struct error *error)
{
    struct sides sides = {0};
    bool has_input = same_string(command->name, "diff"); /* it has defaults of its own */
    bool has_machines = false;
    AUTO_ARRAY ARRAY(char *) rest = {0};
    for (char **word = words + 1; *word; word++) {
        has_input |= starts_with(*word, "-i") || starts_with(*word, "--input");
        has_machines |= starts_with(*word, "--machine-pid");
        if (word != name && !take_side(&sides, *word))
            array_push(&rest, *word);
    }

    AUTO_ARRAY ARRAY(char *) line = {0};
    array_push(&line, *name);
    if (!has_input)
        array_push(&line, default_input(sides));
    if ((command->shared_flags & FLAGS_FILTERS) && !has_machines && (sides.no_guest || !sides.host))
        array_push(&line, sides.no_guest ? "--machine-pid=0" : "--machine-pid=1-4294967295");
    array_each (word, &rest)
        array_push(&line, *word);
    array_push(&line, NULL);
    bool succeeded = invoke(command, (int)line.count - 1, line.items, buildid_dir, error);
    return succeeded;
}

bool run_kvm(char **argv, char **words, const char *buildid_dir, struct error *error)
{
    char **name = find_command(words);
    if (same_string(*name, "record"))
        return run_real_perf(argv, error);
    if (same_string(*name, "stat") || same_string(*name, "top"))
        return usage_failure(error,
                             "kvm %s is a command of perf that perfatlas lacks; run: perf kvm %s",
                             *name, *name);
    if (!*name)
        return invoke(&kvm_command, (int)(name - words), words, buildid_dir, error);
    const struct command *command = command_named(*name);
    if (!command || command == &kvm_command)
        return usage_failure(error, "kvm has no command %s; see perfatlas kvm --help", *name);
    return run_with_sides(command, words, name, buildid_dir, error);
}

static bool run(struct invocation *invocation, void *settings, struct error *error)
{
    (void)invocation;
    (void)settings;
    return usage_failure(error, "give kvm a command, such as report; see perfatlas kvm --help");
}

const struct command kvm_command = {
    .name = "kvm",
    .summary = "run a command on the guests of a KVM host",
    .arguments = "COMMAND [OPTIONS]",
    .description =
        "Runs report, script or any other command as perf kvm does: on the guests' samples,\n"
        "and with --host on the host's too. The recording is perf.data.guest by default;\n"
        "perf.data.kvm with --host; and perf.data.host with --host --no-guest.",
    .examples = "perfatlas kvm --guestkallsyms guest-kallsyms report\n"
                "# The host and several guests\n"
                "perfatlas kvm --host --guest --guestmount guests report --sort machine_pid,sym\n",
    .shared_flags = FLAGS_INPUT | FLAGS_OUTPUT | FLAGS_SOURCES,
    .flags = flags,
    .settings_size = sizeof(struct sides),
    .run = run,
};
