#include "analysis/explain/explain.h"

#include "base/lines.h"
#include "cli/command.h"

struct explain_settings {
    bool maps;
    bool json;
    bool verbose;
    const char *pid;
    const char *time;
    const char *mode;
};

/* Times and addresses may be pasted from `script`, with the punctuation that follows them. */
static struct span pasted(const char *word)
{
    struct span text = span_trimmed(span_of_string(word));
    text.size -= text.size && text.data[text.size - 1] == ':';
    return text;
}

static bool parse_question(const struct invocation *invocation,
                           const struct explain_settings *settings,
                           struct explain_question *question, struct error *error)
{
    const string_list *arguments = &invocation->arguments;
    if (arguments->count > !settings->maps)
        return usage_failure(error, "explain takes one address, or --maps");
    if (arguments->count && !parse_hex(pasted(arguments->items[0]), &question->address))
        return usage_failure(error,
                             "\"%s\" is not a hexadecimal address; give a recording with -i FILE",
                             arguments->items[0]);
    uint64_t pid = 0;
    if (settings->pid && (!parse_decimal(pasted(settings->pid), &pid) || pid > INT32_MAX))
        return usage_failure(error, "--pid %s: give the number of one process", settings->pid);
    if (settings->time && !parse_time(pasted(settings->time), &question->time))
        return usage_failure(error, "--time %s: give one moment, in seconds as script prints them",
                             settings->time);
    question->has_pid = settings->pid;
    question->pid = (int32_t)pid;
    question->has_time = settings->time;
    if (same_string(settings->mode, "kernel"))
        question->mode = MODE_KERNEL;
    else if (same_string(settings->mode, "user"))
        question->mode = MODE_USER;
    else if (settings->mode)
        return usage_failure(error, "--mode %s: give kernel or user", settings->mode);
    return true;
}

static json_t *ask_about_space(struct invocation *invocation,
                               const struct explain_settings *settings, struct error *error)
{
    struct explain_question question = {0};
    if (!parse_question(invocation, settings, &question, error))
        return NULL;
    invocation->session.history = true;
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    if (!session)
        return NULL;
    return (settings->maps ? explain_maps : explain_address)(session, &invocation->replay,
                                                             &question, error);
}

static json_t *ask_for_summary(struct invocation *invocation,
                               const struct explain_settings *settings, struct error *error)
{
    if (settings->mode) {
        error_set(error, ERROR_USAGE, "--mode goes with an address, or with --maps");
        return NULL;
    }
    const char *pid = settings->pid;
    struct replay_options replaying = invocation->replay;
    replaying.filter.pids = (string_list){&pid, pid != NULL};
    replaying.filter.time = settings->time;
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    AUTO(tally_free) struct tally tally = {0};
    json_t *summary = session ? explain_summary(session, &replaying, &tally, error) : NULL;
    if (summary) {
        /* For --strict. The usual line on unnamed samples would only point here. */
        struct tally doubts = tally;
        doubts.named = doubts.samples;
        invocation_account(invocation, session, &doubts);
    }
    return summary;
}

static bool run(struct invocation *invocation, void *given, struct error *error)
{
    const struct explain_settings *settings = given;
    bool is_summary = !settings->maps && !invocation->arguments.count;
    json_t *answer = (is_summary ? ask_for_summary : ask_about_space)(invocation, settings, error);
    if (!answer)
        return false;
    struct text *out = &invocation->out.text;
    if (settings->json) {
        text_add_json(out, json_incref(answer));
        text_add_char(out, '\n');
    } else if (is_summary) {
        explain_summary_text(out, answer, settings->verbose);
    } else if (settings->maps) {
        explain_maps_text(out, answer);
    } else {
        explain_address_text(out, answer);
    }
    json_decref(answer);
    return true;
}

#define AT(member) offsetof(struct explain_settings, member)

static const struct flag flags[] = {
    {"maps", 0, FLAG_SET, AT(maps), NULL,
     "show an address space, with each region's source of names and of bytes"},
    {"pid", 0, FLAG_STRING, AT(pid), "PID",
     "the process or thread (default: one that was sampled)"},
    {"time", 0, FLAG_STRING, AT(time), "SECONDS",
     "the moment, as script prints it; for the summary, START,STOP"},
    {"mode", 0, FLAG_STRING, AT(mode), "SIDE", "kernel or user, where an address could be either"},
    {"json", 0, FLAG_SET, AT(json), NULL, "print JSON"},
    {"verbose", 'v', FLAG_SET, AT(verbose), NULL, "explain every problem, not the first ten"},
    {0},
};

const struct command explain_command = {
    .name = "explain",
    .summary = "say why samples have no name, and whether a name can be trusted",
    .arguments = "[ADDRESS]",
    .description =
        "Without an address, prints the share of samples that are named, unverified and\n"
        "unnamed, and then each problem by weight: its object, its reason, the places\n"
        "searched and a remedy. It also counts how stacks end, and the gaps in a\n"
        "hardware trace.\n"
        "\n"
        "With a hexadecimal address, follows it to its mode, mapping, file, evidence of\n"
        "identity, symbol and bytes, and says where that stopped.\n",
    .examples = "perfatlas explain -i perf.data\n"
                "# Where does the name of this address come from?\n"
                "perfatlas explain 0xffff800008012345\n"
                "perfatlas explain 0x55d0c0de1234 --pid 4242 --time 1234.567890\n"
                "# Which parts of the kernel have names but no bytes?\n"
                "perfatlas explain --maps\n"
                "perfatlas explain --json | jq '.problems[0].remedy'\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_STACKS | FLAGS_OUTPUT,
    .flags = flags,
    .settings_size = sizeof(struct explain_settings),
    .run = run,
};
