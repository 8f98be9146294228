/* `perfatlas script`. */
#include "output/script/script.h"

#include "cli/annotate_flags.h"
#include "output/header.h"

struct settings {
    struct script_options script;
    string_list fields;
    bool hide_call_graph;
    bool header;
    bool header_only;
    const char *call_trace;
    const char *call_return_trace;
    const char *instruction_trace;
};

#define AT(member) offsetof(struct settings, member)

static const struct flag flags[] = {
    {"fields", 'F', FLAG_REPEATED, AT(fields), "[TYPE:]LIST",
     "what to print, or with + and - what to add and drop: comm, pid, tid, cpu, misc, tod, time, "
     "period, event, flags, trace, callindent, addr, data_src, weight, ins_lat, retire_lat, "
     "cgroup, ip, sym, symoff, dso, dsoff, srcline, iregs, uregs, brstack, brstacksym, brstackoff, "
     "brstackinsn, brstackinsnlen, brstackdisasm, brcntr, insnlen, insn, disasm, phys_addr, "
     "data_page_size, code_page_size, srccode, synth, ipc. TYPE is hw, sw, trace, raw or synth"},
    {"hide-call-graph", 'G', FLAG_SET, AT(hide_call_graph), NULL,
     "one line a sample, without its stack"},
    {"ns", 0, FLAG_SET, AT(script.nanoseconds), NULL, "times to the nanosecond"},
    {"reltime", 0, FLAG_SET, AT(script.time_from_start), NULL, "times from the first line"},
    {"deltatime", 0, FLAG_SET, AT(script.time_from_previous), NULL, "times from the line before"},
    {"full-source-path", 0, FLAG_SET, AT(script.full_source_path), NULL,
     "source files with their folders"},
    {"max-blocks", 0, FLAG_NUMBER, AT(script.max_blocks), "N",
     "show the instructions of only the last N blocks of a branch stack"},
    {"header", 0, FLAG_SET, AT(header), NULL, "first print what the recording says of itself"},
    {"header-only", 0, FLAG_SET, AT(header_only), NULL, "print only that"},
    {"dump-raw-trace", 'D', FLAG_SET, AT(script.dump), NULL,
     "also print the bytes and the fields of every record"},
    {"show-mmap-events", 0, FLAG_SET, AT(script.show.mmap), NULL, "also print mappings"},
    {"show-task-events", 0, FLAG_SET, AT(script.show.task), NULL, "also print fork, comm and exit"},
    {"show-lost-events", 0, FLAG_SET, AT(script.show.lost), NULL,
     "also print where records were lost"},
    {"show-switch-events", 0, FLAG_SET, AT(script.show.switches), NULL,
     "also print context switches"},
    {"show-namespace-events", 0, FLAG_SET, AT(script.show.namespaces), NULL,
     "also print the namespaces of tasks"},
    {"show-cgroup-events", 0, FLAG_SET, AT(script.show.cgroups), NULL, "also print new cgroups"},
    {"show-bpf-events", 0, FLAG_SET, AT(script.show.bpf), NULL,
     "also print BPF programs and other generated kernel code"},
    {"show-text-poke-events", 0, FLAG_SET, AT(script.show.text_pokes), NULL,
     "also print the kernel's patches of itself"},
    {"show-round-events", 0, FLAG_SET, AT(script.show.rounds), NULL,
     "also print where perf had drained all buffers"},
    {"call-trace", 0, FLAG_ATTACHED, AT(call_trace), NULL,
     "the calls of a hardware trace, indented"},
    {"call-ret-trace", 0, FLAG_ATTACHED, AT(call_return_trace), NULL, "its calls and returns"},
    {"insn-trace", 0, FLAG_ATTACHED, AT(instruction_trace), "raw|disasm", "its every instruction"},
    {"disassembler", 0, FLAG_STRING, AT(script.disassembler.backends), "NAME",
     "llvm, capstone or objdump"},
    {"objdump", 0, FLAG_STRING, AT(script.disassembler.objdump), "PATH", "the objdump to run"},
    {"disassembler-style", 'M', FLAG_STRING, AT(script.disassembler.syntax), "STYLE",
     "att or intel"},
    {0},
};

enum { CALL_TRACE_DSO_WIDTH = 50 };

/* Each of the three trace flags stands for some fields, --ns and a value of --itrace. */
static bool expand_trace_flag(struct invocation *invocation, struct settings *settings,
                              struct error *error)
{
    const char *fields;
    const char *itrace;
    const char *form = settings->instruction_trace;
    if (form && *form && !same_string(form, "raw") && !same_string(form, "disasm"))
        return usage_failure(error, "--insn-trace=%s: choose raw or disasm", form);
    if (form) {
        fields = same_string(form, "disasm") ? "+disasm,-event,-period" : "+insn,-event,-period";
        itrace = "i1ie";
    } else if (settings->call_return_trace) {
        fields = "-ip,-addr,-event,-period,+callindent,+flags";
        itrace = "crewp";
    } else if (settings->call_trace) {
        fields = "-ip,-addr,-event,-period,+callindent";
        itrace = "cewp";
        settings->script.dso_width = CALL_TRACE_DSO_WIDTH;
    } else {
        return true;
    }
    settings->script.nanoseconds = true;
    if (!invocation->session.trace.itrace)
        invocation->session.trace.itrace = itrace;
    return fields_choose(&settings->script.fields, fields, error);
}

static bool read_settings(struct invocation *invocation, struct settings *settings,
                          struct error *error)
{
    if (settings->script.time_from_start && settings->script.time_from_previous)
        return usage_failure(error, "give --reltime or --deltatime, not both");
    if (!expand_trace_flag(invocation, settings, error))
        return false;
    array_each (list, &settings->fields)
        if (!fields_choose(&settings->script.fields, *list, error))
            return false;
    if (!check_disassembler_options(&settings->script.disassembler, error))
        return false;

    invocation->replay.stacks = !settings->hide_call_graph;
    /* Calls say little without their targets. */
    invocation->session.trace.default_itrace =
        fields_hide_targets(&settings->script.fields) ? "be" : "ce";
    /* Bytes at a moment depend on the text pokes that come later. */
    invocation->session.text_pokes =
        fields_requested(&settings->script.fields) & (FIELDS_OF_CODE | FIELDS_OF_BLOCKS);
    return true;
}

static bool print(struct invocation *invocation, struct settings *settings, struct error *error)
{
    if (!read_settings(invocation, settings, error))
        return false;
    struct session *session = invocation_open(invocation, invocation->inputs.items[0], error);
    if (!session)
        return false;
    if (settings->header || settings->header_only) {
        render_header(&invocation->out.text, session->recording);
        if (!text_writer_flush(&invocation->out, error))
            return false;
    }
    if (settings->header_only)
        return true;

    AUTO(tally_free) struct tally tally = {0};
    if (!render_script(session, &settings->script, &invocation->replay, &invocation->out, &tally,
                       error))
        return false;
    invocation_account(invocation, session, &tally);
    return true;
}

static bool run(struct invocation *invocation, void *given, struct error *error)
{
    struct settings *settings = given;
    bool printed = print(invocation, settings, error);
    field_choice_free(&settings->script.fields);
    return printed;
}

const struct command script_command = {
    .name = "script",
    .summary = "print every sample, as perf script does",
    .description =
        "Prints the samples in time order, with their names and call stacks, in the text that\n"
        "FlameGraph, inferno, perf2bolt and llvm-profgen read.",
    .examples = "perfatlas script\n"
                "# Chosen fields, without stacks\n"
                "perfatlas script -G -F comm,tid,time,ip,sym,srcline\n"
                "# Straight from the recorder\n"
                "perf record -g -o - ./program | perfatlas script -i -\n"
                "# The branches of a CoreSight trace\n"
                "perfatlas script --itrace=b -F ip,sym,addr\n",
    .shared_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_STACKS | FLAGS_OUTPUT |
                    FLAGS_SOURCE_TEXT,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
