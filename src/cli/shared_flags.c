/* The flags that commands share. */
#include "cli/flags.h"

#define AT(member) offsetof(struct invocation, member)

static const struct flag input_flags[] = {
    {"input", 'i', FLAG_REPEATED, AT(inputs), "FILE",
     "a recording or a bundle; - is standard input (default: perf.data)"},
    {"jobs", 'j', FLAG_NUMBER, AT(session.jobs), "N", "threads to use (default: all cores)"},
    {"strict", 0, FLAG_SET, AT(strict), NULL, "fail on a damaged recording or an unverified name"},
    {"quiet", 'q', FLAG_SET, AT(quiet), NULL, "print no warnings"},
    {"force", 'f', FLAG_IGNORED, 0, NULL, "as in perf; a recording's owner is never checked"},
    {0},
};

static const struct flag output_flags[] = {
    {"output", 'o', FLAG_STRING, AT(output_path), "FILE", "write here, not to standard output"},
    {0},
};

static const struct flag filter_flags[] = {
    {"comms", 'c', FLAG_LIST, AT(replay.filter.comms), "NAME,...", "only threads with these names"},
    {"pid", 0, FLAG_LIST, AT(replay.filter.pids), "PID,...", "only these processes"},
    {"tid", 0, FLAG_LIST, AT(replay.filter.tids), "TID,...", "only these threads"},
    {"machine-pid", 0, FLAG_LIST, AT(replay.filter.machine_pids), "PID,...",
     "only the guests whose VMMs have these pids; 0 is the host"},
    {"cpu", 'C', FLAG_LIST, AT(replay.filter.cpus), "CPU,...", "only these CPUs, such as 0,4-7"},
    {"dsos", 'd', FLAG_LIST, AT(replay.filter.dsos), "FILE,...", "only samples in these objects"},
    {"symbols", 'S', FLAG_LIST, AT(replay.filter.symbols), "NAME,...",
     "only samples in these functions"},
    {"cgroup", 0, FLAG_LIST, AT(replay.filter.cgroups), "PATH,...",
     "only these cgroups, and those below them"},
    {"focus", 0, FLAG_REPEATED, AT(replay.filter.focus), "REGEX",
     "only stacks that hold a function which matches"},
    {"ignore", 0, FLAG_REPEATED, AT(replay.filter.ignore), "REGEX",
     "drop stacks that hold a function which matches"},
    {"event", 'e', FLAG_EVENTS, AT(replay.filter.events), "NAME,...", "only these events"},
    {"time", 0, FLAG_STRING, AT(replay.filter.time), "START,STOP",
     "only this span: in seconds, from the start as in +1.5,+1.7, or a share such as 10%/2"},
    {0},
};

static const struct flag stack_flags[] = {
    {"inline", 0, FLAG_CLEAR, AT(replay.no_inline), NULL, "show inlined functions (the default)"},
    {"no-inline", 0, FLAG_SET, AT(replay.no_inline), NULL, "show only real frames"},
    {"max-stack", 0, FLAG_NUMBER, AT(replay.max_stack), "N",
     "real frames to keep of a stack (default: 127)"},
    {"stitch-lbr", 0, FLAG_SET, AT(replay.stitch_lbr), NULL,
     "complete deep LBR call stacks from each thread's previous sample"},
    {0},
};

static const struct flag source_flags[] = {
    {"buildid-dir", 0, FLAG_STRING, AT(session.locate.buildid_dir), "DIR",
     "perf's build-id cache (default: ~/.debug)"},
    {"symfs", 0, FLAG_STRING, AT(session.locate.symfs), "DIR",
     "a copy of the recorded machine's files"},
    {"archive", 0, FLAG_STRING, AT(session.locate.archive), "FILE",
     "a tarball made by perf archive"},
    {"kallsyms", 0, FLAG_STRING, AT(session.locate.kallsyms), "FILE",
     "a copy of the recorded kernel's /proc/kallsyms"},
    {"vmlinux", 'k', FLAG_STRING, AT(session.locate.vmlinux), "FILE",
     "the recorded kernel's image"},
    {"trust", 0, FLAG_REPEATED, AT(session.locate.trusted), "PATH",
     "vouch for a file that has no recorded build-id; or: all"},
    {"map-adjustment", 0, FLAG_REPEATED, AT(session.resolver.hints), "HINT",
     "name what a loader loaded: FILE or FOLDER; or with its address, FILE@BASE, "
     "FILE@START,LENGTH[,OFFSET] or FILE@.text=ADDR[,...]"},
    {"map-adjustments", 0, FLAG_REPEATED, AT(session.resolver.hint_lists), "FILE",
     "read such hints, one a line"},
    {"arch", 0, FLAG_STRING, AT(session.arch), "NAME",
     "the architecture, if the recording does not say"},
    {"itrace", 0, FLAG_ATTACHED, AT(session.trace.itrace), "OPTIONS",
     "samples to make of hardware trace: perf's letters, such as b, iN, g and e"},
    {"no-itrace", 0, FLAG_SET, AT(session.no_trace), NULL, "do not decode hardware trace"},
    {"no-demangle", 0, FLAG_SET, AT(session.resolver.no_demangle), NULL,
     "show names as the linker has them"},
    {"demangle", 0, FLAG_CLEAR, AT(session.resolver.no_demangle), NULL, NULL},
    {"no-demangle-kernel", 0, FLAG_SET, AT(session.resolver.no_demangle_kernel), NULL,
     "the same for the kernel alone"},
    {"demangle-kernel", 0, FLAG_CLEAR, AT(session.resolver.no_demangle_kernel), NULL, NULL},
    {0},
};

static const struct flag guest_flags[] = {
    {"guestmount", 0, FLAG_STRING, AT(session.locate.guestmount), "DIR",
     "has each guest's files, in a folder named by the pid of its VMM"},
    {"guestkallsyms", 0, FLAG_STRING, AT(session.locate.guest_kallsyms), "FILE",
     "a copy of a guest's /proc/kallsyms"},
    {"guestmodules", 0, FLAG_STRING, AT(session.locate.guest_modules), "FILE",
     "a copy of its /proc/modules from the same boot"},
    {"guestvmlinux", 0, FLAG_STRING, AT(session.locate.guest_vmlinux), "FILE",
     "a guest's kernel image"},
    {"guest-code", 0, FLAG_SET, AT(session.resolver.guest_code), NULL,
     "guests run code that is mapped in their VMM, at the same addresses"},
    {0},
};

static const struct flag source_text_flags[] = {
    {"source-dir", 0, FLAG_REPEATED, AT(session.locate.source_dirs), "DIR",
     "look for source files here too"},
    {"prefix", 0, FLAG_STRING, AT(session.locate.source_prefix), "DIR",
     "put this before the paths of source files"},
    {0},
};

static const struct flag help_flags[] = {
    {"help", 'h', FLAG_SET, AT(wants_help), NULL, "print this help"},
    {0},
};

static const struct {
    unsigned wanted_by; /* 0: every command */
    const char *heading;
    const struct flag *flags;
} groups[] = {
    {FLAGS_OUTPUT, "Options", output_flags},
    {FLAGS_INPUT, "Options", input_flags},
    {FLAGS_STACKS, "Options", stack_flags},
    {0, "Options", help_flags},
    {FLAGS_FILTERS, "Filters", filter_flags},
    {FLAGS_SOURCES, "Finding names and code", source_flags},
    {FLAGS_SOURCE_TEXT, "Finding names and code", source_text_flags},
    {FLAGS_SOURCES, "KVM guests", guest_flags},
};

static void offer(flag_list *list, struct offered_flag offered)
{
    array_each (earlier, list) {
        if (same_string(earlier->flag->name, offered.flag->name))
            return;
        if (earlier->letter == offered.letter)
            offered.letter = 0;
    }
    array_push(list, offered);
}

static void offer_own(flag_list *list, const struct command *command)
{
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        offer(list, (struct offered_flag){flag, flag->letter, "Options", false});
}

flag_list flags_of(const struct command *command)
{
    flag_list list = {0};
    offer_own(&list, command);
    if (command->extends)
        offer_own(&list, command->extends);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if ((command->shared_flags & groups[i].wanted_by) == groups[i].wanted_by)
            for (const struct flag *flag = groups[i].flags; flag->name; flag++)
                offer(&list, (struct offered_flag){flag, flag->letter, groups[i].heading, true});
    return list;
}
