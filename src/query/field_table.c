/* The built-in fields. A new one is an entry in the table at the end. */
#include "base/lines.h"
#include "query/branch_fields.h"
#include "query/tracepoint_field.h"

#include <inttypes.h>

static union value scratch_value(struct field_subject *subject)
{
    return text_value(text_string(&subject->scratch));
}

static union value read_member(const struct field *field, const void *structure)
{
    const void *member = (const char *)structure + field->member.offset;
    switch (field->member.size) {
    case sizeof(uint16_t):
        return number_value(*(const uint16_t *)member);
    case sizeof(int32_t):
        return number_value(field->type == VALUE_SIGNED ? (uint64_t) * (const int32_t *)member
                                                        : *(const uint32_t *)member);
    default:
        return number_value(*(const uint64_t *)member);
    }
}

static union value sample_member(const struct field *field, struct field_subject *subject)
{
    return read_member(field, &subject->sample->fields);
}

static union value task_member(const struct field *field, struct field_subject *subject)
{
    return read_member(field, subject->task);
}

static union value site_member(const struct field *field, struct field_subject *subject)
{
    return read_member(field, subject->site);
}

static union value branch_member(const struct field *field, struct field_subject *subject)
{
    return read_member(field, subject->branch);
}

#define MEMBER(type, name) .member = {offsetof(type, name), sizeof((type *)0)->name}
#define IN_SAMPLE(name) OF_SAMPLE, sample_member, MEMBER(struct sample, name)
#define IN_TASK(name) OF_THREAD, task_member, MEMBER(struct task, name)
#define IN_SITE(name) OF_SITE, site_member, MEMBER(struct site, name)
#define IN_BRANCH(name) OF_SAMPLE, branch_member, MEMBER(struct branch, name)

/* Defines a field's `extract`, most of which have no use for the field itself. */
#define EXTRACT(name) \
    static union value name(__attribute__((unused)) const struct field *field, \
                            struct field_subject *subject)
#define FORMAT(name) \
    static void name(struct text *out, union value value, \
                     __attribute__((unused)) const struct field_options *options)

EXTRACT(event_name)
{
    return text_value(subject->sample->fields.event->name);
}

EXTRACT(comm)
{
    return text_value(subject->task->comm);
}

/* A task has one row, under its last name. */
static union value task_label(struct field_subject *subject, int32_t id)
{
    const char *last = subject->last_names ? table_get(subject->last_names, (uint32_t)id) : NULL;
    text_format(subject_scratch(subject), "%7" PRId32 ":%s", id, last ? last : subject->task->comm);
    return scratch_value(subject);
}

EXTRACT(thread_label)
{
    return task_label(subject, subject->task->tid);
}

EXTRACT(process_label)
{
    return task_label(subject, subject->task->pid);
}

EXTRACT(time_slice)
{
    uint64_t time = subject->sample->fields.time, quantum = subject->options->time_quantum;
    return number_value(quantum ? time - time % quantum : time);
}

static const struct resolver_context *context_of(const struct field_subject *subject)
{
    return resolver_context(subject->lookup->resolver);
}

static union value printable_value(struct field_subject *subject, const char *raw)
{
    if (!raw)
        return text_value(NULL);
    text_add_printable(subject_scratch(subject), raw, strlen(raw));
    return scratch_value(subject);
}

EXTRACT(recording_path)
{
    return printable_value(subject, context_of(subject)->info->path);
}

EXTRACT(host_name)
{
    return printable_value(subject, context_of(subject)->info->hostname);
}

EXTRACT(arch_name)
{
    const struct resolver_context *context = context_of(subject);
    return printable_value(subject, context->arch ? context->arch->name : context->info->arch);
}

EXTRACT(wall_time)
{
    const struct recording_info *info = context_of(subject)->info;
    uint64_t time = subject->sample->fields.time;
    return number_value(info->wall_time ? time + info->wall_time - info->clock_time : 0);
}

EXTRACT(cpu_socket)
{
    const struct recording_info *info = context_of(subject)->info;
    return number_value((uint64_t)recording_socket(info, subject->sample->fields.cpu));
}

EXTRACT(machine_pid)
{
    return (union value){.number = (uint32_t)subject->sample->view.kernel->guest_pid};
}

EXTRACT(cgroup)
{
    const struct named_sample *sample = subject->sample;
    return text_value(cgroup_path(sample->view.kernel->cgroups, sample->fields.cgroup));
}

EXTRACT(object_name_of)
{
    return text_value(subject->site->object->name);
}

EXTRACT(object_path)
{
    return text_value(subject->site->object->path);
}

EXTRACT(build_id)
{
    const char *id = subject->site->object->build_id;
    return text_value(*id ? id : NULL);
}

static union value symbol_value(const struct site *site)
{
    union value value = {0};
    value.symbol = site->symbol;
    return value;
}

EXTRACT(symbol)
{
    return symbol_value(subject->site);
}

EXTRACT(raw_symbol)
{
    return text_value(subject->site->raw_name ? subject->site->raw_name : "[unknown]");
}

union value symbol_and_offset(__attribute__((unused)) const struct field *field,
                              struct field_subject *subject)
{
    const struct site *site = subject->site;
    struct text *out = subject_scratch(subject);
    text_format(out, "[%c] ", site_function(site)->mark);
    if (site->raw_name)
        text_format(out, "%s+0x%" PRIx64, site_function(site)->name, site->address - site->start);
    else if (site->object->kind != OBJECT_NONE)
        text_format(out, "%s+0x%" PRIx64, site->object->name, site->address);
    else
        text_add(out, "[unknown]");
    return scratch_value(subject);
}

static const char *shown_file(const struct field_subject *subject)
{
    const char *file = subject->site->code_line.file;
    return !file || subject->options->full_source_path ? file : base_name(file);
}

EXTRACT(source_file)
{
    return text_value(shown_file(subject));
}

EXTRACT(source_line)
{
    const char *file = shown_file(subject);
    if (!file)
        return text_value(NULL);
    text_format(subject_scratch(subject), "%s:%" PRIu64, file, subject->site->code_line.number);
    return scratch_value(subject);
}

union value source_line_or_offset(__attribute__((unused)) const struct field *field,
                                  struct field_subject *subject)
{
    const struct site *site = subject->site;
    if (site->code_line.file)
        return source_line(field, subject);
    while (site->host)
        site = site->host;
    struct text *out = subject_scratch(subject);
    if (site->raw_name)
        text_format(out, "%s+%" PRIu64, site_function(site)->name, site->address - site->start);
    else if (site->object->kind != OBJECT_NONE)
        text_format(out, "%s[%" PRIx64 "]", site->object->name, site->address);
    else
        text_add(out, "??:0");
    return scratch_value(subject);
}

EXTRACT(parent)
{
    const struct field_options *options = subject->options;
    const char *name = NULL;
    stack_each (at, subject->stack)
        if (!at.site->host && (!name || options->parent_is_outermost) &&
            pattern_matches(&options->parent, &subject->parents, at.site))
            name = site_function(at.site)->name;
    return text_value(name);
}

EXTRACT(stack_end)
{
    return number_value(subject->sample->end.reason);
}

EXTRACT(stack_remedy)
{
    struct stack_end end = subject->sample->end;
    return text_value(stack_is_cut(end.reason) ? object_remedy(end.object, end.reason) : NULL);
}

EXTRACT(source_object)
{
    return text_value(branch_source(subject)->object->name);
}

EXTRACT(source_symbol)
{
    return symbol_value(branch_source(subject));
}

EXTRACT(mispredicted)
{
    const char *otherwise = subject->branch->predicted ? "N" : "N/A";
    return text_value(subject->branch->mispredicted ? "Y" : otherwise);
}

EXTRACT(wait_state)
{
    const struct named_sample *sample = subject->sample;
    if (sample->wait)
        return text_value(wait_state_name(sample->wait->state));
    return text_value(field_is_recorded(field, sample->fields.event) ? "running" : NULL);
}

EXTRACT(waker)
{
    const struct wait *wait = subject->sample->wait;
    if (!wait || !wait->waker)
        return text_value(NULL);
    subject->wakers.lookup = subject->lookup;
    subject->wakers.unwind_tables = subject->finder->unwind_tables;
    wait_add_waker(subject_scratch(subject), &subject->wakers, wait);
    return scratch_value(subject);
}

EXTRACT(wait_duration)
{
    return number_value(subject->sample->wait ? subject->sample->fields.period : 0);
}

FORMAT(as_milliseconds)
{
    if (value.number)
        text_format(out, "%" PRIu64 ".%06" PRIu64 " ms", value.number / 1000000,
                    value.number % 1000000);
    else
        text_add_char(out, '-');
}

FORMAT(as_symbol)
{
    const struct site_function *function = value.symbol->function;
    char mark[] = {'[', function->mark, ']', ' '};
    text_add_bytes(out, mark, sizeof mark);
    if (value.symbol->signature)
        text_add(out, value.symbol->signature);
    else if (options->unknown_with_object)
        site_function_add_label(out, function);
    else
        text_add(out, function->name ? function->name : "[unknown]");
    if (function->is_inlined)
        text_add(out, " (inlined)");
}

FORMAT(as_three_digits)
{
    text_format(out, "%.3" PRId64, (int64_t)value.number);
}

FORMAT(as_hex)
{
    text_format(out, "%#" PRIx64, value.number);
}

FORMAT(as_time)
{
    uint64_t fraction = value.number % NANOSECONDS_PER_SECOND;
    text_format(out, "%" PRIu64 ".%0*" PRIu64, value.number / NANOSECONDS_PER_SECOND,
                options->nanoseconds ? 9 : 6, options->nanoseconds ? fraction : fraction / 1000);
}

FORMAT(or_dash)
{
    text_format(out, value.number ? "%" PRIu64 : "-", value.number);
}

FORMAT(or_unknown)
{
    text_format(out, value.number ? "%" PRIu64 : "unknown", value.number);
}

FORMAT(or_other)
{
    text_add(out, value.text ? value.text : "[other]");
}

FORMAT(or_not_available)
{
    text_add(out, value.text ? value.text : "N/A");
}

#define RECORDED(bits, flag) .sample_type = (bits), .record_flag = (flag)
#define OF_WAITS RECORDED(SAMPLE_WAIT, "--wall")
#define WEIGHTS (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT)

/* As in perf, the start of a sort name will do, and then stands for the first key that has it. */
static const struct field fields[] = {
    {"comm", "comm", "Command", VALUE_TEXT, OF_THREAD, comm},
    {NULL, "pid", "    Pid:Command", VALUE_TEXT, OF_THREAD, thread_label, .needs = NEEDS_THREAD},
    {NULL, "tid", "    Tid:Command", VALUE_TEXT, OF_THREAD, thread_label, .needs = NEEDS_THREAD},
    {NULL, "tgid", "   Tgid:Command", VALUE_TEXT, OF_THREAD, process_label, .needs = NEEDS_THREAD},
    {"pid", NULL, NULL, VALUE_SIGNED, IN_TASK(pid), .needs = NEEDS_THREAD,
     RECORDED(SAMPLE_TID, "its defaults")},
    {"tid", NULL, NULL, VALUE_SIGNED, IN_TASK(tid), .needs = NEEDS_THREAD,
     RECORDED(SAMPLE_TID, "its defaults")},
    {"cpu", "cpu", "CPU", VALUE_SIGNED, IN_SAMPLE(cpu), .format = as_three_digits,
     RECORDED(SAMPLE_CPU, "--sample-cpu")},

    {"dso", "dso", "Shared Object", VALUE_TEXT, OF_SITE, object_name_of},
    {"dso_path", NULL, NULL, VALUE_TEXT, OF_SITE, object_path},
    {"build_id", NULL, NULL, VALUE_TEXT, OF_SITE, build_id},
    {"sym", "sym symbol", "Symbol", VALUE_SYMBOL, OF_SITE, symbol, as_symbol},
    {"raw_sym", NULL, NULL, VALUE_TEXT, OF_SITE, raw_symbol},
    {"reason", "reason", "Reason", VALUE_REASON, IN_SITE(problem)},
    {NULL, "srcline", "Source:Line", VALUE_TEXT, OF_SITE, source_line_or_offset, .detail = BY_LINE},
    {"srcline", NULL, NULL, VALUE_TEXT, OF_SITE, source_line, .detail = BY_LINE},
    {"srcfile", "srcfile", "Source File", VALUE_TEXT, OF_SITE, source_file, .detail = BY_LINE},

    {"dso_from", "dso_from", "Source Shared Object", VALUE_TEXT, OF_SAMPLE, source_object,
     .needs = NEEDS_BRANCH},
    {"dso_to", "dso_to", "Target Shared Object", VALUE_TEXT, OF_SITE, object_name_of,
     .needs = NEEDS_BRANCH},
    {"symbol_from", "symbol_from sym_from", "Source Symbol", VALUE_SYMBOL, OF_SAMPLE, source_symbol,
     as_symbol, .needs = NEEDS_BRANCH},
    {"symbol_to", "symbol_to sym_to", "Target Symbol", VALUE_SYMBOL, OF_SITE, symbol, as_symbol,
     .needs = NEEDS_BRANCH},
    {"cycles", "cycles", "Basic Block Cycles", VALUE_UNSIGNED, IN_BRANCH(cycles), .format = or_dash,
     .needs = NEEDS_BRANCH},
    {"mispredict", "mispredict", "Branch Mispredicted", VALUE_TEXT, OF_SAMPLE, mispredicted,
     .needs = NEEDS_BRANCH},
    {"addr_from", NULL, NULL, VALUE_UNSIGNED, IN_BRANCH(from), .needs = NEEDS_BRANCH,
     RECORDED(SAMPLE_BRANCH_STACK, "-b")},
    {"addr_to", NULL, NULL, VALUE_UNSIGNED, IN_BRANCH(to), .needs = NEEDS_BRANCH,
     RECORDED(SAMPLE_BRANCH_STACK, "-b")},

    {NULL, "symoff", "Symbol Offset", VALUE_TEXT, OF_SITE, symbol_and_offset, .detail = BY_ADDRESS},
    {"symbol_size", "symbol_size", "Symbol size", VALUE_UNSIGNED, IN_SITE(size),
     .format = or_unknown, .is_right_aligned = true},
    {NULL, "addr", "Address", VALUE_UNSIGNED, IN_SITE(running_address), .format = as_hex,
     .detail = BY_RUNNING_ADDRESS},
    {NULL, "parent", "Parent symbol", VALUE_TEXT, OF_STACK, parent, or_other},
    {"stack_end", "stack_end", "Stack End", VALUE_REASON, OF_SAMPLE, stack_end,
     .needs = NEEDS_STACK},
    {"stack_remedy", NULL, NULL, VALUE_TEXT, OF_SAMPLE, stack_remedy, .needs = NEEDS_STACK},

    {"recording", "recording", "Recording", VALUE_TEXT, OF_SAMPLE, recording_path,
     .is_of_recording = true},
    {"host", "host", "Host", VALUE_TEXT, OF_SAMPLE, host_name, .is_of_recording = true},
    {"arch", "arch", "Architecture", VALUE_TEXT, OF_SAMPLE, arch_name, .is_of_recording = true},
    {"wall_time", NULL, NULL, VALUE_UNSIGNED, OF_SAMPLE, wall_time,
     RECORDED(SAMPLE_TIME, "-k mono")},
    {"event", NULL, NULL, VALUE_TEXT, OF_SAMPLE, event_name},
    {"period", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(period)},
    {"ip", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(ip), RECORDED(SAMPLE_IP, "its defaults")},
    {"time", "time", "Time", VALUE_UNSIGNED, OF_SAMPLE, time_slice, as_time,
     RECORDED(SAMPLE_TIME, "-T")},
    {"socket", "socket", "Socket", VALUE_SIGNED, OF_SAMPLE, cpu_socket, as_three_digits,
     RECORDED(SAMPLE_CPU, "--sample-cpu"), .is_right_aligned = true},
    {"machine_pid", "machine_pid", "Guest", VALUE_SIGNED, OF_SAMPLE, machine_pid},
    {"cgroup", "cgroup", "Cgroup", VALUE_TEXT, OF_SAMPLE, cgroup, or_not_available,
     RECORDED(SAMPLE_CGROUP, "--all-cgroups")},
    {"trace", "trace", "Trace output", VALUE_TEXT, OF_SAMPLE, tracepoint_payload, or_not_available,
     RECORDED(SAMPLE_RAW, "a tracepoint, such as -e sched:sched_switch")},
    {"addr", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(addr), RECORDED(SAMPLE_ADDR, "-d")},
    {"data_src", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(data_source),
     RECORDED(SAMPLE_DATA_SRC, "-d")},
    {"weight", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(weight), RECORDED(WEIGHTS, "-W")},
    {"ins_lat", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(instruction_latency),
     RECORDED(SAMPLE_WEIGHT_STRUCT, "-W")},
    {"retire_lat", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(retire_latency),
     RECORDED(SAMPLE_WEIGHT_STRUCT, "-W")},
    {"phys_addr", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(physical_address),
     RECORDED(SAMPLE_PHYS_ADDR, "--phys-data")},
    {"ureg_abi", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(user_registers.abi),
     RECORDED(SAMPLE_REGS_USER, "--user-regs")},
    {"ireg_abi", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(interrupt_registers.abi),
     RECORDED(SAMPLE_REGS_INTR, "-I")},
    {"data_page_size", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(data_page_size),
     RECORDED(SAMPLE_DATA_PAGE_SIZE, "--data-page-size")},
    {"code_page_size", NULL, NULL, VALUE_UNSIGNED, IN_SAMPLE(code_page_size),
     RECORDED(SAMPLE_CODE_PAGE_SIZE, "--code-page-size")},

    {"state", "state", "State", VALUE_TEXT, OF_SAMPLE, wait_state, or_not_available, OF_WAITS},
    {"waker", "waker", "Waker", VALUE_TEXT, OF_SAMPLE, waker, or_not_available, OF_WAITS},
    {"duration", "duration", "Duration", VALUE_UNSIGNED, OF_SAMPLE, wait_duration, as_milliseconds,
     OF_WAITS, .is_right_aligned = true},
};

const struct field *field_at_index(size_t index)
{
    return index < COUNT_OF(fields) ? &fields[index] : branch_field_at(index - COUNT_OF(fields));
}
