/* What each record other than a sample says, in perf's layout. */
#include "output/script/printer.h"
#include "perfdata/side_band.h"

#include <inttypes.h>

enum { POKE_BYTES_PER_LINE = 16, NAMESPACES_PER_LINE = 4 };
enum { BPF_NAME_SIZE = 512, BPF_KEY_SIZE = 64, BPF_VALUE_SIZE = 256, THREAD_NAME_SIZE = 16 };
enum { UPDATE_UNIT, UPDATE_SCALE, UPDATE_NAME, UPDATE_CPUS };
enum { CPUS_AS_LIST, CPUS_AS_MASK, CPUS_AS_RANGE };

static void add_span(struct text *out, struct span text)
{
    text_add_printable(out, text.data, text.size);
}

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

static void add_namespaces(struct text *out, struct reader body)
{
    static const char *const names[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    int32_t pid = (int32_t)read_u32(&body);
    int32_t tid = (int32_t)read_u32(&body);
    uint32_t count = (uint32_t)read_u64(&body);
    struct words links = read_words(&body, 2 * (uint64_t)count);
    text_format(out, " %d/%d - nr_namespaces: %u\n\t\t[", pid, tid, count);
    for (size_t i = 0; i < links.count / 2; i++) {
        text_add(out, !i ? "" : i % NAMESPACES_PER_LINE ? ", " : ", \n\t\t ");
        text_format(out, "%zu/%s: %" PRIu64 "/%#" PRIx64, i,
                    i < COUNT_OF(names) ? names[i] : "UNKNOWN", word_at(links, 2 * i),
                    word_at(links, 2 * i + 1));
    }
    text_add_char(out, ']');
}

static void add_cgroup(struct text *out, const struct record *record)
{
    struct cgroup_record cgroup;
    if (!cgroup_parse(record, &cgroup))
        return;
    text_format(out, " cgroup: %" PRIu64 " ", cgroup.id);
    add_span(out, cgroup.path);
}

static void add_ksymbol(struct text *out, const struct record *record)
{
    struct ksymbol_record symbol;
    if (!ksymbol_parse(record, &symbol))
        return;
    text_format(out, " addr %" PRIx64 " len %u type %u flags 0x%x name ", symbol.start,
                symbol.length, symbol.type, symbol.unregistered);
    add_span(out, symbol.name);
}

static void add_bpf_event(struct text *out, struct reader body)
{
    text_format(out, " type %u", read_u16(&body));
    text_format(out, ", flags %u", read_u16(&body));
    text_format(out, ", id %u", read_u32(&body));
}

static void add_bpf_metadata(struct text *out, struct reader body)
{
    text_add(out, " prog ");
    add_span(out, read_padded_text(&body, BPF_NAME_SIZE));
    for (uint64_t count = read_u64(&body), i = 0; i < count && body.left; i++) {
        AUTO_TEXT struct text key = {0};
        add_span(&key, read_padded_text(&body, BPF_KEY_SIZE));
        text_format(out, "\n  entry %" PRIu64 ": %20s = ", i, text_string(&key));
        add_span(out, read_padded_text(&body, BPF_VALUE_SIZE));
    }
}

static void add_poked_bytes(struct text *out, const char *age, struct span bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        if (i % POKE_BYTES_PER_LINE == 0)
            text_format(out, "\n            %s bytes:", age);
        text_format(out, " %02x", bytes.data[i]);
    }
}

static void add_text_poke(struct text *out, struct lookup *lookup, const struct record *record,
                          const struct view *view)
{
    struct text_poke_record poke;
    if (!text_poke_parse(record, &poke))
        return;
    const struct frame *frame = lookup_frame(lookup, view, MODE_KERNEL, poke.address, false);
    text_format(out, " %" PRIx64, poke.address);
    if (frame->function)
        add_frame_name(out, FIELD_SYM | FIELD_SYMOFF, frame);
    else
        text_add_char(out, ' ');
    text_format(out, " old len %zu new len %zu", poke.old_bytes.size, poke.new_bytes.size);
    add_poked_bytes(out, "Old", poke.old_bytes);
    add_poked_bytes(out, "New", poke.new_bytes);
}

static void add_aux(struct text *out, struct reader body)
{
    text_format(out, " offset: %#" PRIx64, read_u64(&body));
    text_format(out, " size: %#" PRIx64, read_u64(&body));
    uint64_t flags = read_u64(&body);
    text_format(out, " flags: %#" PRIx64 " [", flags);
    for (unsigned bit = 0; bit < 4; bit++)
        text_repeat(out, "TOPC"[bit], flags >> bit & 1);
    text_add_char(out, ']');
}

static void add_auxtrace(struct text *out, struct reader body)
{
    text_format(out, " size: %#" PRIx64, read_u64(&body));
    text_format(out, "  offset: %#" PRIx64, read_u64(&body));
    text_format(out, "  ref: %#" PRIx64, read_u64(&body));
    text_format(out, "  idx: %u", read_u32(&body));
    text_format(out, "  tid: %d", (int32_t)read_u32(&body));
    text_format(out, "  cpu: %d", (int32_t)read_u32(&body));
}

static void add_id_index(struct text *out, struct reader body)
{
    uint64_t count = read_u64(&body);
    text_format(out, " nr: %" PRIu64, count);
    for (; count && body.left; count--) {
        text_format(out, "\n ... id: %" PRIu64, read_u64(&body));
        text_format(out, "  idx: %" PRIu64, read_u64(&body));
        text_format(out, "  cpu: %" PRId64, (int64_t)read_u64(&body));
        text_format(out, "  tid: %" PRId64, (int64_t)read_u64(&body));
    }
}

static void add_thread_map(struct text *out, struct reader body)
{
    uint64_t count = read_u64(&body);
    text_format(out, " nr: %" PRIu64 " thread%s: ", count, count > 1 ? "s" : "");
    for (uint64_t i = 0; i < count && body.left; i++) {
        text_format(out, "%s%d", i ? ", " : "", (int32_t)read_u64(&body));
        read_skip(&body, THREAD_NAME_SIZE);
    }
}

/* Writes ascending CPUs as ranges, such as "0-3,8". */
struct cpu_ranges {
    struct text *out;
    size_t last_start; /* where the text of the last range's end starts */
    int last;
    bool started;
};

static void add_cpu(struct cpu_ranges *ranges, int cpu)
{
    if (ranges->started && cpu == ranges->last + 1) {
        ranges->out->size = ranges->last_start;
        text_format(ranges->out, "-%d", cpu);
    } else {
        text_format(ranges->out, "%s%d", ranges->started ? "," : "", cpu);
        ranges->last_start = ranges->out->size;
    }
    ranges->last = cpu;
    ranges->started = true;
}

static void add_cpu_map(struct text *out, struct reader body)
{
    struct cpu_ranges ranges = {out};
    uint16_t form = read_u16(&body);
    if (form == CPUS_AS_RANGE) {
        if (read_u8(&body))
            add_cpu(&ranges, -1);
        read_skip(&body, 1);
        int first = read_u16(&body);
        for (int last = read_u16(&body); first <= last && !body.failed; first++)
            add_cpu(&ranges, first);
        return;
    }
    int count = read_u16(&body);
    unsigned word_size = form == CPUS_AS_MASK && read_u16(&body) == 8 ? 8 : 4;
    read_skip(&body, word_size - 4);
    for (int i = 0; i < count && body.left; i++) {
        if (form == CPUS_AS_LIST) {
            add_cpu(&ranges, (int16_t)read_u16(&body));
            continue;
        }
        for (uint64_t bits = read_word(&body, word_size); bits; bits &= bits - 1)
            add_cpu(&ranges, 8 * (int)word_size * i + __builtin_ctzll(bits));
    }
}

static void add_event_update(struct text *out, struct reader body)
{
    uint64_t kind = read_u64(&body);
    text_format(out, "\n... id:    %" PRIu64 "\n... ", read_u64(&body));
    if (kind == UPDATE_UNIT || kind == UPDATE_NAME) {
        text_add(out, kind == UPDATE_UNIT ? "unit:  " : "name:  ");
        add_span(out, read_padded_text(&body, body.left));
    } else if (kind == UPDATE_SCALE) {
        uint64_t bits = read_u64(&body);
        double scale;
        memcpy(&scale, &bits, sizeof scale);
        text_format(out, "scale: %f", scale);
    } else if (kind == UPDATE_CPUS) {
        add_cpu_map(out, body);
    } else {
        text_add(out, "unknown type");
    }
}

static void add_time_conversion(struct text *out, struct reader body)
{
    text_format(out, "\n... Time Shift      %" PRIu64, read_u64(&body));
    text_format(out, "\n... Time Multiplier %" PRIu64, read_u64(&body));
    text_format(out, "\n... Time Zero       %" PRIu64, read_u64(&body));
    if (!body.left)
        return;
    text_format(out, "\n... Time Cycles     %" PRIu64, read_u64(&body));
    text_format(out, "\n... Time Mask       %#" PRIx64, read_u64(&body));
    text_format(out, "\n... Cap Time Zero   %u", read_u8(&body));
    text_format(out, "\n... Cap Time Short  %u", read_u8(&body));
}

static void add_details(struct text *out, struct lookup *lookup, const struct record *record,
                        const struct view *view)
{
    struct reader body = record_body(record);
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        add_mmap(out, record);
        break;
    case RECORD_COMM:
        add_comm(out, record);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        add_task(out, record);
        break;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        add_switch(out, record);
        break;
    case RECORD_LOST:
        add_lost(out, record);
        break;
    case RECORD_NAMESPACES:
        add_namespaces(out, body);
        break;
    case RECORD_CGROUP:
        add_cgroup(out, record);
        break;
    case RECORD_KSYMBOL:
        add_ksymbol(out, record);
        break;
    case RECORD_BPF_EVENT:
        add_bpf_event(out, body);
        break;
    case RECORD_BPF_METADATA:
        add_bpf_metadata(out, body);
        break;
    case RECORD_TEXT_POKE:
        add_text_poke(out, lookup, record, view);
        break;
    case RECORD_AUX:
        add_aux(out, body);
        break;
    case RECORD_AUXTRACE:
        add_auxtrace(out, body);
        break;
    case RECORD_ITRACE_START:
        text_format(out, " pid: %u", read_u32(&body));
        text_format(out, " tid: %u", read_u32(&body));
        break;
    case RECORD_AUX_OUTPUT_HW_ID:
        text_format(out, " hw_id: %#" PRIx64, read_u64(&body));
        break;
    case RECORD_ID_INDEX:
        add_id_index(out, body);
        break;
    case RECORD_THREAD_MAP:
        add_thread_map(out, body);
        break;
    case RECORD_CPU_MAP:
        text_add(out, ": ");
        add_cpu_map(out, body);
        break;
    case RECORD_EVENT_UPDATE:
        add_event_update(out, body);
        break;
    case RECORD_TIME_CONV:
        add_time_conversion(out, body);
        break;
    default:
        break;
    }
}

void add_record_text(struct text *out, struct printer *printer, const struct record *record,
                     const struct view *view)
{
    const char *name = record_type_name(record->type);
    text_format(out, "PERF_RECORD_%s", name ? name : "UNKNOWN");
    add_details(out, printer->lookup, record, view);
    text_add_char(out, '\n');
}
