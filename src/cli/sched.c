#include "cli/sched.h"

#include "output/sched/sched.h"

struct sched_settings {
    struct latency_options latency;
    struct timehist_options timehist;
    struct replay_options replay;
};

#define SETTING(member) offsetof(struct sched_settings, member)

static const struct flag sched_flags[] = {
    {"sort", 0, FLAG_LIST, SETTING(latency.sort), "KEY,...",
     "latency, also -s: avg (the default), max, switch, runtime or pid"},
    {"pids", 0, FLAG_SET, SETTING(latency.by_thread), NULL,
     "latency, also -p: a row for each thread, not for each name"},
    {"summary", 's', FLAG_SET, SETTING(timehist.only_summary), NULL,
     "timehist: only the sums of each thread"},
    {"with-summary", 'S', FLAG_SET, SETTING(timehist.with_summary), NULL,
     "timehist: the lines, and then the sums"},
    {"wakeups", 'w', FLAG_SET, SETTING(timehist.wakeups), NULL, "timehist: show who woke whom"},
    {"migrations", 'M', FLAG_SET, SETTING(timehist.migrations), NULL,
     "timehist: show moves between CPUs"},
    {"next", 'n', FLAG_SET, SETTING(timehist.next), NULL, "timehist: show the thread that came"},
    {"state", 0, FLAG_SET, SETTING(timehist.state), NULL, "timehist: show how each thread left"},
    {"call-graph", 'g', FLAG_CLEAR, SETTING(timehist.no_stacks), NULL, NULL},
    {"no-call-graph", 0, FLAG_SET, SETTING(timehist.no_stacks), NULL, "timehist: show no stacks"},
    {"max-stack", 0, FLAG_NUMBER, SETTING(replay.max_stack), "N", "frames to show (default: 5)"},
    {"cpu", 'C', FLAG_LIST, SETTING(replay.filter.cpus), "CPU,...",
     "only these CPUs, such as 0,4-7"},
    {"pid", 'p', FLAG_LIST, SETTING(replay.filter.pids), "PID,...", "only these processes"},
    {"tid", 't', FLAG_LIST, SETTING(replay.filter.tids), "TID,...", "only these threads"},
    {"time", 0, FLAG_STRING, SETTING(replay.filter.time), "START,STOP",
     "only this span, as in report"},
    {0},
};

static const struct flag latency_flags[] = {
    {"sort", 's', FLAG_LIST, SETTING(latency.sort), "KEY,...",
     "avg (the default), max, switch, runtime or pid"},
    {"pids", 'p', FLAG_SET, SETTING(latency.by_thread), NULL,
     "a row for each thread, not for each name"},
    {"cpu", 'C', FLAG_LIST, SETTING(replay.filter.cpus), "CPU,...",
     "only delays that end on these CPUs"},
    {"CPU", 0, FLAG_LIST, SETTING(replay.filter.cpus), "CPU,...", NULL},
    {"pid", 0, FLAG_LIST, SETTING(replay.filter.pids), "PID,...", "only these processes"},
    {"tid", 't', FLAG_LIST, SETTING(replay.filter.tids), "TID,...", "only these threads"},
    {"time", 0, FLAG_STRING, SETTING(replay.filter.time), "START,STOP",
     "only delays that end in this span"},
    {0},
};

static bool run_sched(struct invocation *invocation, void *given, struct error *error)
{
    const struct sched_settings *settings = given;
    const char *table = invocation->arguments.count == 1 ? invocation->arguments.items[0] : "";
    bool is_latency = abbreviates(table, "latency");
    if (!is_latency && !abbreviates(table, "timehist"))
        return usage_failure(error, "sched takes latency, timehist or record; perf has the others");
    invocation->session.no_trace = true;
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    if (!session)
        return false;
    struct text_writer *out = &invocation->out;
    if (is_latency)
        return render_sched_latency(&out->text, session, &settings->latency, &settings->replay,
                                    error);
    return render_sched_timehist(out, session, &settings->timehist, &settings->replay, error);
}

const struct command sched_command = {
    .name = "sched",
    .summary = "show how long threads waited for a CPU, and each switch",
    .arguments = "latency|timehist",
    .description =
        "Reads a recording of perf sched record. latency has a row for each thread name,\n"
        "with the delays between becoming runnable and running. timehist has a line for\n"
        "each time that a thread left a CPU, with its stack if that was recorded.\n\n"
        "For which code waited, see --event off-cpu of report and flamegraph.",
    .examples = "perfatlas sched record -g -- sleep 10\n"
                "perfatlas sched latency --sort max\n"
                "perfatlas sched timehist -w --tid 1234\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_OUTPUT,
    .flags = sched_flags,
    .settings_size = sizeof(struct sched_settings),
    .run = run_sched,
};

const struct command *sched_command_for(char **words)
{
    static struct command latency;
    while (*words && !abbreviates(*words, "latency") && !abbreviates(*words, "timehist"))
        words++;
    if (!*words || **words != 'l')
        return &sched_command;
    latency = sched_command;
    latency.flags = latency_flags;
    return &latency;
}
