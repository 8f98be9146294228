/* Lays out the line of a sample. */
#include "base/lines.h"
#include "hwtrace/intel_pt/synth.h"
#include "output/header.h"
#include "output/script/address.h"
#include "output/script/printer.h"
#include "perfdata/data_source.h"
#include "resolve/kernel_names.h"
#include "unwind/stack.h"

enum {
    COMM_WIDTH = 16,
    ID_WIDTH = 7,
    PERIOD_WIDTH = 10,
    NUMBER_WIDTH = 16,
    EVENT_WIDTH_LIMIT = 256
};

/* Page faults: their `addr` is in the faulting process. */
enum { SOFTWARE_FAULTS = 2, SOFTWARE_MINOR_FAULTS = 5, SOFTWARE_MAJOR_FAULTS = 6 };

const struct layout *add_layout(struct printer *printer, const struct event *event)
{
    const struct script *script = printer->script;
    struct layout *layout = ARENA_NEW(&printer->arena, struct layout);
    bool has_stacks = script->replay_options->stacks && event_has_stacks(event);
    layout->fields = fields_of_event(&script->options->fields, event, has_stacks);
    layout->with_stacks = has_stacks && (layout->fields & FIELD_IP);
    layout->is_branches = event_is_branches(event);
    layout->repeats = lines_repeat(script, event, layout);
    const char *name = arena_format(&printer->arena, "%*s: ", script->event_width, event->name);
    layout->event_name = span_of_string(name);
    layout->stack_texts = frame_texts_for(printer, layout->fields, true);
    layout->plain_texts = frame_texts_for(printer, layout->fields, false);
    return *array_at(&printer->layouts, event->index) = layout;
}

/* From the recording or else from the thread's name, as QEMU and Firecracker give it; or -1. */
static int64_t vcpu_of(const struct line_start *start)
{
    if (start->record && start->record->guest_pid)
        return start->record->vcpu;
    struct span rest = span_of_string(start->comm);
    struct span kind = take_field(&rest);
    if (span_is(kind, "CPU") && ends_with(start->comm, "/KVM") && rest.size >= strlen("/KVM"))
        rest.size -= strlen("/KVM");
    else if (!span_is(kind, "fc_vcpu"))
        return -1;
    uint64_t number;
    return parse_decimal(rest, &number) && number <= INT32_MAX ? (int64_t)number : -1;
}

static void add_guest(struct text *out, uint64_t fields, const struct line_start *start)
{
    if (fields & FIELD_MACHINE_PID)
        text_format(out, "VM:%5d ", start->guest_pid);
    int64_t vcpu = fields & FIELD_VCPU ? vcpu_of(start) : -1;
    if (vcpu >= 0)
        text_format(out, "VCPU:%03d ", (int)vcpu);
}

void add_line_start(struct text *out, struct printer *printer, const struct layout *layout,
                    const struct line_start *start)
{
    static const char *const mode_letters[] = {"", "K", "U", "H", "G", "g"};
    uint64_t fields = layout->fields;
    if ((fields & (FIELD_MACHINE_PID | FIELD_VCPU)) && start->guest_pid > 0)
        add_guest(out, fields, start);
    if (fields & FIELD_COMM) {
        text_add_padded(out, start->comm, layout->with_stacks ? 0 : COMM_WIDTH);
        text_add_char(out, ' ');
    }
    if (fields & (FIELD_PID | FIELD_TID)) {
        text_add_signed(out, fields & FIELD_PID ? start->pid : start->tid, ID_WIDTH);
        if ((fields & FIELD_PID) && (fields & FIELD_TID)) {
            text_add_char(out, '/');
            text_add_signed(out, start->tid, -ID_WIDTH);
        }
        text_add_char(out, ' ');
    }
    if (fields & FIELD_CPU) {
        text_add(out, start->cpu < 0 ? "[-" : "[");
        text_add_zero_padded(out, (uint64_t)llabs(start->cpu), start->cpu < 0 ? 2 : 3);
        text_add(out, "] ");
    }
    if (fields & FIELD_MISC)
        text_add_padded(out, mode_letters[start->mode], -6);
    add_times(out, printer, fields, start->time);
}

static void add_place(struct text *out, struct printer *printer, const struct layout *layout,
                      const struct named_sample *sample)
{
    if (layout->with_stacks) {
        text_add_char(out, '\n');
        add_stack(out, printer, layout, sample);
        return;
    }
    text_add_char(out, ' ');
    add_address(out, sample->fields.ip);
    add_frame(out, printer, layout, sample->frame);
}

static void add_own_source_line(struct text *out, const struct printer *printer,
                                const struct layout *layout, const struct named_sample *sample)
{
    if ((layout->fields & FIELD_SRCLINE) && (layout->fields & FIELD_IP) && !layout->with_stacks)
        add_source_line(out, printer, sample->frame, false);
}

static const struct frame *frame_of_addr(struct printer *printer, const struct named_sample *sample)
{
    return lookup_frame(printer->lookup, &sample->view, sample->fields.addr_mode,
                        sample->fields.addr, false);
}

static void add_branch(struct text *out, struct printer *printer, const struct layout *layout,
                       const struct named_sample *sample)
{
    const struct frame *target = frame_of_addr(printer, sample);
    if (layout->fields & FIELD_CALLINDENT)
        add_call_indent(out, printer, layout->fields, sample, target);
    if (layout->fields & FIELD_IP)
        add_place(out, printer, layout, sample);
    if (layout->fields & FIELD_ADDR) {
        text_add(out, " => ");
        add_address(out, sample->fields.addr);
        add_frame(out, printer, layout, target);
    }
    add_own_source_line(out, printer, layout, sample);
}

static bool is_page_fault(const struct event_attr *attr)
{
    return attr->type == EVENT_SOFTWARE &&
           (attr->config == SOFTWARE_FAULTS || attr->config == SOFTWARE_MINOR_FAULTS ||
            attr->config == SOFTWARE_MAJOR_FAULTS);
}

static void add_memory_access(struct text *out, struct printer *printer,
                              const struct layout *layout, const struct named_sample *sample)
{
    const struct sample *fields = &sample->fields;
    if (layout->fields & FIELD_ADDR) {
        add_address(out, fields->addr);
        if (is_page_fault(&fields->event->attr))
            add_frame(out, printer, layout, frame_of_addr(printer, sample));
    }
    if (layout->fields & FIELD_DATA_SRC)
        add_data_source(out, fields->data_source);
    if (layout->fields & FIELD_WEIGHT)
        text_add_unsigned(out, fields->weight, NUMBER_WIDTH);
    if (layout->fields & FIELD_INS_LAT)
        text_add_unsigned(out, fields->instruction_latency, NUMBER_WIDTH);
    if (layout->fields & FIELD_RETIRE_LAT)
        text_add_unsigned(out, fields->retire_latency, NUMBER_WIDTH);
}

static void add_tracepoint(struct text *out, struct printer *printer,
                           const struct named_sample *sample)
{
    struct session *session = printer->script->session;
    if (!printer->tracepoints)
        printer->tracepoints = tracepoint_printer_create(session->info->path, &session->notes);
    struct kernel_names names = {printer->lookup, &sample->view};
    tracepoint_add_text(out, printer->tracepoints, &sample->fields, kernel_namer_of(&names));
}

static void add_measurement(struct text *out, struct printer *printer, const struct layout *layout,
                            const struct named_sample *sample)
{
    uint64_t fields = layout->fields;
    struct session *session = printer->script->session;
    if (fields & FIELD_TRACE)
        add_tracepoint(out, printer, sample);
    if (fields & FIELD_SYNTH)
        synth_add_text(out, &sample->fields);
    add_memory_access(out, printer, layout, sample);
    if (fields & FIELD_CGROUP) {
        const char *path = cgroup_path(sample->view.kernel->cgroups, sample->fields.cgroup);
        text_add_char(out, ' ');
        text_add(out, path ? path : "unknown");
    }
    if (fields & FIELD_IP)
        add_place(out, printer, layout, sample);
    add_own_source_line(out, printer, layout, sample);
    if (fields & FIELD_IREGS)
        add_registers(out, session->arch, &sample->fields.interrupt_registers);
    if (fields & FIELD_UREGS)
        add_registers(out, session->arch, &sample->fields.user_registers);
    if (fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF))
        add_branch_stack(out, printer, fields, sample);
}

static void add_other_fields(struct text *out, struct printer *printer,
                             const struct named_sample *sample)
{
    const struct script *script = printer->script;
    if (!printer->reader)
        printer->reader =
            field_reader_create(script->sites, printer->lookup, script->session->unwind_tables);
    array_each (field, &script->others) {
        union value value;
        if (!field_read(printer->reader, *field, sample, NULL, &value))
            continue;
        text_format(out, "%s=", (*field)->name);
        field_add_plain(out, *field, value);
        text_add_char(out, ' ');
    }
}

void add_line_head(struct text *out, struct printer *printer, const struct layout *layout,
                   const struct named_sample *sample)
{
    const struct sample *fields = &sample->fields;
    struct line_start start = {sample->view.task->comm,
                               fields->pid,
                               fields->tid,
                               fields->cpu,
                               fields->mode,
                               fields->time,
                               sample->view.kernel->guest_pid,
                               fields->record};
    add_line_start(out, printer, layout, &start);
    if (layout->fields & FIELD_PERIOD) {
        text_add_unsigned(out, fields->period, PERIOD_WIDTH);
        text_add_char(out, ' ');
    }
    if (layout->fields & FIELD_EVENT)
        text_add_bytes(out, layout->event_name.data, layout->event_name.size);
}

void add_line_tail(struct text *out, struct printer *printer, const struct layout *layout,
                   const struct named_sample *sample)
{
    const struct sample *fields = &sample->fields;
    if (layout->fields & FIELD_OTHERS)
        add_other_fields(out, printer, sample);
    if (layout->fields & FIELD_FLAGS)
        add_flow_flags(out, fields->flow);
    if (layout->is_branches)
        add_branch(out, printer, layout, sample);
    else
        add_measurement(out, printer, layout, sample);
    if (layout->fields & FIELDS_OF_CODE)
        add_instruction(out, printer, layout->fields, sample);
    if (layout->fields & FIELDS_OF_BLOCKS)
        add_branch_code(out, printer, layout->fields, sample);
    if (layout->fields & FIELD_PHYS_ADDR)
        add_address(out, fields->physical_address);
    if (layout->fields & FIELD_DATA_PAGE_SIZE)
        add_page_size(out, fields->data_page_size);
    if (layout->fields & FIELD_CODE_PAGE_SIZE)
        add_page_size(out, fields->code_page_size);
    if (layout->fields & FIELD_IPC)
        add_ipc(out, fields);
    text_add_char(out, '\n');
    if (layout->fields & FIELD_SRCCODE)
        add_source_code(out, printer, sample);
}

static void print_sample(struct printer *printer, const struct named_sample *sample,
                         struct text *out)
{
    const struct layout *layout = layout_of(printer, sample->fields.event);
    if (printer->script->options->dump)
        dump_sample(out, printer, sample);
    if (layout->repeats) {
        add_repeated_line(out, printer, layout, sample);
    } else if (layout->fields) {
        add_line_head(out, printer, layout, sample);
        add_line_tail(out, printer, layout, sample);
    }
}

static void start_text(void *worker, void *result)
{
    ((struct printer *)worker)->out = result;
}

static void print_samples(void *worker, const struct sample_group *group)
{
    struct printer *printer = worker;
    prepare_frame_texts(printer, group);
    for (size_t i = 0; i < group->count; i++)
        print_sample(printer, group->items[i], printer->out);
}

static void *start_printer(void *context, struct lookup *lookup)
{
    struct printer *printer = NEW_APART(struct printer);
    printer->script = context;
    printer->lookup = lookup;
    printer->sources.resolver = printer->script->session->resolver;
    return printer;
}

static void finish_printer(void *context, void *worker)
{
    (void)context;
    struct printer *printer = worker;
    disassembler_destroy(printer->disassembler);
    tracepoint_printer_destroy(printer->tracepoints);
    source_files_free(&printer->sources);
    table_free(&printer->last_source_lines);
    field_reader_destroy(printer->reader);
    branch_printer_destroy(printer->branches);
    frame_texts_free(printer);
    free(printer->repeated);
    text_free(&printer->scratch);
    array_free(&printer->layouts);
    arena_free(&printer->arena);
    free(printer);
}

static void script_free(struct script *script)
{
    array_free(&script->others);
}

bool render_script(struct session *session, const struct script_options *options,
                   const struct replay_options *replay_options, struct text_writer *writer,
                   struct tally *tally, struct error *error)
{
    if (!fields_check(&options->fields, session->recording, error))
        return false;
    struct replay_options replaying = *replay_options;
    AUTO(site_table_free) struct site_table sites = {0};
    AUTO(arena_free) struct arena arena = {0};
    AUTO(script_free) struct script script = {session, options, &replaying, .sites = &sites};
    if (!fields_find_others(&options->fields, resolver_context(session->resolver), &script.others,
                            &arena, error))
        return false;
    uint64_t fields = 0;
    for (size_t i = 0; i < recording_event_count(session->recording); i++) {
        const struct event *event = recording_event(session->recording, i);
        fields |= fields_of_event(&options->fields, event, true);
        if (!event_is_auxiliary(event))
            script.event_width =
                MAX(script.event_width, (int)strnlen(event->name, EVENT_WIDTH_LIMIT));
    }
    if (fields & FIELD_BRCNTR && !(add_counter_legend(&writer->text, session->recording, error) &&
                                   text_writer_flush(writer, error)))
        return false;
    bool needs_stacks = fields & FIELD_IP;
    array_each (field, &script.others)
        needs_stacks |= ((*field)->needs & NEEDS_STACK) != 0;
    replaying.stacks &= needs_stacks;
    replaying.brief_views = true;
    replaying.shows_branch_names =
        (fields & FIELDS_OF_BLOCKS) || ((fields & FIELD_BRSTACKSYM) && !(fields & FIELD_BRSTACK));
    replaying.strays_alike = !(fields_requested(&options->fields) & FIELD_BRSTACKOFF);

    replaying.one_thread |= options->time_from_start || options->time_from_previous ||
                            options->dump || (fields & FIELD_SRCCODE);
    if (options->show.rounds && !options->dump)
        recording_date_rounds(session->recording);

    bool shows_side_band =
        memchr(&options->show, true, sizeof options->show) || options->dump || session->trace;
    struct sink sink = {
        .context = &script,
        .start_worker = start_printer,
        .start_batch = start_text,
        .samples = print_samples,
        .side_band = shows_side_band ? print_side_band : NULL,
        .in_order = text_writer_stage(writer),
        .finish_worker = finish_printer,
    };
    return replay(session, &replaying, &sink, tally, error);
}

bool render_dump(struct session *session, const struct replay_options *replay_options,
                 struct text_writer *writer, struct error *error)
{
    struct script_options options = {.dump = true};
    for (size_t i = 0; i < CLASS_COUNT; i++)
        options.fields.classes[i].replaces_defaults = true;
    if (!render_script(session, &options, replay_options, writer, NULL, error))
        return false;
    render_record_counts(&writer->text, session->recording);
    return text_writer_flush(writer, error);
}
