/* The lines of --show-mmap-events and its like, and of trace errors. */
#include "perfdata/side_band.h"
#include "output/script/printer.h"

static bool is_shown(const struct shown_records *show, uint32_t type)
{
    switch (type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        return show->mmap;
    case RECORD_COMM:
    case RECORD_FORK:
    case RECORD_EXIT:
        return show->task;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        return show->switches;
    case RECORD_LOST:
        return show->lost;
    case RECORD_NAMESPACES:
        return show->namespaces;
    case RECORD_CGROUP:
        return show->cgroups;
    case RECORD_KSYMBOL:
    case RECORD_BPF_EVENT:
    case RECORD_BPF_METADATA:
        return show->bpf;
    case RECORD_TEXT_POKE:
        return show->text_pokes;
    case RECORD_FINISHED_ROUND:
        return show->rounds;
    default:
        return false;
    }
}

void print_side_band(void *worker, const struct record *record, const struct view *view)
{
    struct printer *printer = worker;
    struct text *out = printer->out;
    if (record->type == RECORD_TRACE_ERROR || record->type == RECORD_TRACE_LOG) {
        trace_error_format(record, out);
        if (out->size && out->data[out->size - 1] != '\n')
            text_add_char(out, '\n');
        return;
    }
    if (printer->script->options->dump)
        dump_side_band(out, printer, record, view);
    if (!is_shown(&printer->script->options->show, record->type))
        return;
    if (record->event) {
        struct line_start start = {view->task->comm,
                                   record->pid,
                                   record->tid,
                                   MAX(record->cpu, 0),
                                   record_mode(record),
                                   record->time,
                                   view->kernel->guest_pid,
                                   record};
        add_line_start(out, printer, layout_of(printer, record->event), &start);
    }
    add_record_text(out, printer, record, view);
}
