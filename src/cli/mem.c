#include "cli/mem.h"

#include "query/memory_fields.h"

extern const struct command report_command;

bool asks_to_record_memory(char **words)
{
    if (!same_string(*words, "mem") && !same_string(*words, "c2c"))
        return false;
    /* The flags of perf mem may come first. */
    for (words++; *words && **words == '-'; words++)
        words += words[1] && (same_string(*words, "-t") || same_string(*words, "--type") ||
                              same_string(*words, "-C") || same_string(*words, "--cpu"));
    return *words && abbreviates(*words, "record");
}

bool start_memory_report(struct invocation *invocation, const char *command, struct error *error)
{
    const string_list *words = &invocation->arguments;
    if (words->count != 1 || !abbreviates(words->items[0], "report"))
        return usage_failure(error,
                             "run perfatlas %s report, with -i FILE for the recording; or "
                             "perfatlas %s record",
                             command, command);
    const char **itrace = &invocation->session.trace.itrace;
    if (!*itrace || !**itrace)
        *itrace = "Mo";
    return true;
}

bool plan_memory_mode(struct report_plan *plan, struct sort_request *request, struct error *error)
{
    const struct report_settings *settings = plan->settings;
    const struct recording *recording = request->recording;
    if (settings->branch_stack)
        return usage_failure(error, "--mem-mode cannot be combined with --branch-stack");
    if (!field_check(field_named("addr"), recording, "--mem-mode", error))
        return false;
    /* A page fault has an address, but its data source says nothing. */
    uint64_t recorded = 0;
    for (size_t i = 0; i < recording_event_count(recording); i++)
        if (recording_event(recording, i)->attr.type != EVENT_SOFTWARE)
            recorded |= recording_event(recording, i)->attr.sample_type;
    bool weights = recorded & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT);
    bool sources = recorded & SAMPLE_DATA_SRC;
    struct text *keys = &plan->memory_keys;
    text_format(keys, "%s%ssym,dso,symbol_daddr,dso_daddr%s%s%s%s", weights ? "local_weight," : "",
                sources ? "mem," : "", sources ? ",snoop,tlb,locked,blocked" : "",
                weights ? ",local_ins_lat,local_p_stage_cyc" : "",
                settings->physical_data ? ",phys_daddr" : "",
                settings->data_page_size ? ",data_page_size" : "");
    request->usual_keys = text_string(keys);
    plan->counting.period = &memory_cost_field;
    plan->style.by_weight = true;
    return true;
}

static bool run(struct invocation *invocation, void *given, struct error *error)
{
    struct report_settings *settings = given;
    settings->mem_mode = settings->show_samples = true;
    return start_memory_report(invocation, "mem", error) &&
           report_command.run(invocation, settings, error);
}

static const struct flag flags[] = {
    {"phys-data", 'p', FLAG_SET, offsetof(struct report_settings, physical_data), NULL,
     "add the data's physical address to the usual keys"},
    {"data-page-size", 0, FLAG_SET, offsetof(struct report_settings, data_page_size), NULL,
     "add the size of the data's page"},
    {"field-separator", 'x', FLAG_STRING, offsetof(struct report_settings, separator), "TEXT",
     "put this between columns"},
    {"type", 't', FLAG_IGNORED, 0, "KINDS", NULL},
    {0},
};

const struct command mem_command = {
    .name = "mem",
    .summary = "show which memory accesses cost the most, and the data that they touch",
    .arguments = "report",
    .description =
        "The same as report --mem-mode -n: each sample weighs its latency. The keys of memory\n"
        "are mem, mem_op, snoop, tlb, locked, blocked, local_weight, weight, local_ins_lat,\n"
        "ins_lat, local_retire_lat, retire_lat, symbol_daddr, var_daddr, member_daddr,\n"
        "dso_daddr, reason_daddr, dcacheline, phys_daddr, data_page_size and code_page_size.\n\n"
        "perfatlas mem record runs the real perf.",
    .examples =
        "perf mem record ./program && perfatlas mem report\n"
        "# Which members are slow to load, and from where\n"
        "perfatlas mem report --stdio --sort member_daddr,mem\n"
        "# Which variables take page faults\n"
        "perf record -e page-faults -c 1 -d ./program && perfatlas mem report -s var_daddr\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_STACKS | FLAGS_OUTPUT |
                    FLAGS_SOURCE_TEXT,
    .many_inputs = true,
    .flags = flags,
    .extends = &report_command,
    .settings_size = sizeof(struct report_settings),
    .run = run,
};
