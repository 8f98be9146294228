/* The lines of --show-mmap-events and its like, and of trace errors. */
#include "perfdata/side_band.h"
#include "output/script/printer.h"

#include <inttypes.h>

static void add_mmap2_details(struct text *out, const struct mmap_record *mmap)
{
    if (mmap->has_inode)
        text_format(out, " %02x:%02x %" PRIu64 " %" PRIu64, mmap->major, mmap->minor, mmap->inode,
                    mmap->generation);
    else
        text_format(out, " <%s>", build_id_format(&mmap->build_id).hex);
    text_format(out, "]: %c%c%c%c ", mmap->prot & MAP_PROT_READ ? 'r' : '-',
                mmap->prot & MAP_PROT_WRITE ? 'w' : '-', mmap->prot & MAP_PROT_EXECUTE ? 'x' : '-',
                mmap->flags & MAP_FLAG_SHARED ? 's' : 'p');
}

static void add_mmap(struct text *out, const struct record *record)
{
    struct mmap_record mmap;
    if (!mmap_parse(record, &mmap))
        return;
    text_format(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap.pid, mmap.tid,
                mmap.start, mmap.length, mmap.offset);
    if (record->type == RECORD_MMAP2)
        add_mmap2_details(out, &mmap);
    else
        text_add(out, record->misc & MISC_MMAP_DATA ? "]: r " : "]: x ");
    text_add_printable(out, mmap.path.data, mmap.path.size);
}

static void add_comm(struct text *out, const struct record *record)
{
    struct comm_record comm;
    if (!comm_parse(record, &comm))
        return;
    text_add(out, record->misc & MISC_COMM_EXEC ? " exec: " : ": ");
    text_add_printable(out, comm.name.data, comm.name.size);
    text_format(out, ":%d/%d", comm.pid, comm.tid);
}

static void add_task(struct text *out, const struct record *record)
{
    struct task_record task;
    if (task_parse(record, &task))
        text_format(out, "(%d:%d):(%d:%d)", task.pid, task.tid, task.parent_pid, task.parent_tid);
}

static void add_switch(struct text *out, const struct record *record)
{
    struct switch_record change;
    if (!switch_parse(record, &change))
        return;
    text_format(out, " %-3s %-7s", change.out ? "OUT" : "IN",
                change.out && change.preempted ? "preempt" : "");
    if (record->type == RECORD_SWITCH_CPU_WIDE)
        text_format(out, "  %s pid/tid: %5d/%-5d", change.out ? "next" : "prev", change.other_pid,
                    change.other_tid);
}

static void add_lost(struct text *out, const struct record *record)
{
    uint64_t count;
    if (lost_parse(record, &count))
        text_format(out, " lost %" PRIu64, count);
}

typedef void add_details(struct text *out, const struct record *record);

/* NULL for a record that is not to be shown. */
static add_details *details_of(const struct script_options *options, uint32_t type)
{
    switch (type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        return options->show_mmap_events ? add_mmap : NULL;
    case RECORD_COMM:
        return options->show_task_events ? add_comm : NULL;
    case RECORD_FORK:
    case RECORD_EXIT:
        return options->show_task_events ? add_task : NULL;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        return options->show_switch_events ? add_switch : NULL;
    case RECORD_LOST:
        return options->show_lost_events ? add_lost : NULL;
    default:
        return NULL;
    }
}

void print_side_band(void *worker, const struct record *record, const struct view *view,
                     struct text *out)
{
    struct printer *printer = worker;
    if (record->type == RECORD_TRACE_ERROR) {
        trace_error_format(record, out);
        if (out->size && out->data[out->size - 1] != '\n')
            text_add_char(out, '\n');
        return;
    }
    add_details *details = details_of(printer->script->options, record->type);
    if (!details)
        return;
    if (record->event) {
        struct line_start start = {view->task->comm,    record->pid,         record->tid,
                                   MAX(record->cpu, 0), record_mode(record), record->time};
        add_line_start(out, printer, layout_of(printer, record->event), &start);
    }
    text_format(out, "PERF_RECORD_%s", record_type_name(record->type));
    details(out, record);
    text_add_char(out, '\n');
}
