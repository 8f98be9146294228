#include "perfdata/side_band.h"

#include "base/memory.h"

static struct span read_last_text(struct reader *body)
{
    return read_padded_text(body, body->left);
}

static void read_file_identity(struct reader *body, uint16_t misc, struct mmap_record *mmap)
{
    if (misc & MISC_MMAP_BUILD_ID) {
        size_t size = read_u8(body);
        read_skip(body, 3);
        struct span id = read_span(body, BUILD_ID_LIMIT);
        id.size = MIN(id.size, size);
        mmap->build_id = build_id_of(id);
        return;
    }
    mmap->has_inode = true;
    mmap->major = read_u32(body);
    mmap->minor = read_u32(body);
    mmap->inode = read_u64(body);
    mmap->generation = read_u64(body);
}

bool mmap_parse(const struct record *record, struct mmap_record *mmap)
{
    struct reader body = record_body(record);
    *mmap = (struct mmap_record){0};
    mmap->pid = (int32_t)read_u32(&body);
    mmap->tid = (int32_t)read_u32(&body);
    mmap->start = read_u64(&body);
    mmap->length = read_u64(&body);
    mmap->offset = read_u64(&body);
    if (record->type == RECORD_MMAP2) {
        read_file_identity(&body, record->misc, mmap);
        mmap->prot = read_u32(&body);
        mmap->flags = read_u32(&body);
    } else {
        mmap->prot = MAP_PROT_READ | (record->misc & MISC_MMAP_DATA ? 0 : MAP_PROT_EXECUTE);
    }
    mmap->path = read_last_text(&body);
    return !body.failed;
}

bool comm_parse(const struct record *record, struct comm_record *comm)
{
    struct reader body = record_body(record);
    comm->pid = (int32_t)read_u32(&body);
    comm->tid = (int32_t)read_u32(&body);
    comm->name = read_last_text(&body);
    return !body.failed;
}

bool task_parse(const struct record *record, struct task_record *task)
{
    struct reader body = record_body(record);
    task->pid = (int32_t)read_u32(&body);
    task->parent_pid = (int32_t)read_u32(&body);
    task->tid = (int32_t)read_u32(&body);
    task->parent_tid = (int32_t)read_u32(&body);
    task->time = read_u64(&body);
    return !body.failed;
}

bool ksymbol_parse(const struct record *record, struct ksymbol_record *ksymbol)
{
    struct reader body = record_body(record);
    ksymbol->start = read_u64(&body);
    ksymbol->length = read_u32(&body);
    ksymbol->type = read_u16(&body);
    ksymbol->unregistered = read_u16(&body) & 1;
    ksymbol->name = read_last_text(&body);
    return !body.failed;
}

bool text_poke_parse(const struct record *record, struct text_poke_record *poke)
{
    struct reader body = record_body(record);
    poke->address = read_u64(&body);
    uint16_t old_size = read_u16(&body);
    uint16_t new_size = read_u16(&body);
    poke->old_bytes = read_span(&body, old_size);
    poke->new_bytes = read_span(&body, new_size);
    return !body.failed;
}

bool switch_parse(const struct record *record, struct switch_record *change)
{
    struct reader body = record_body(record);
    bool names_other = record->type == RECORD_SWITCH_CPU_WIDE;
    change->out = record->misc & MISC_SWITCH_OUT;
    change->preempted = record->misc & MISC_SWITCH_PREEMPTED;
    change->other_pid = names_other ? (int32_t)read_u32(&body) : -1;
    change->other_tid = names_other ? (int32_t)read_u32(&body) : -1;
    return !body.failed;
}

bool cgroup_parse(const struct record *record, struct cgroup_record *cgroup)
{
    struct reader body = record_body(record);
    cgroup->id = read_u64(&body);
    cgroup->path = read_last_text(&body);
    return !body.failed;
}

bool lost_parse(const struct record *record, uint64_t *count)
{
    struct reader body = record_body(record);
    if (record->type == RECORD_LOST)
        read_skip(&body, sizeof(uint64_t)); /* the event's id */
    *count = read_u64(&body);
    return !body.failed;
}

const char *record_type_name(uint32_t type)
{
    static const char *const kernel[] = {"MMAP",
                                         "LOST",
                                         "COMM",
                                         "EXIT",
                                         "THROTTLE",
                                         "UNTHROTTLE",
                                         "FORK",
                                         "READ",
                                         "SAMPLE",
                                         "MMAP2",
                                         "AUX",
                                         "ITRACE_START",
                                         "LOST_SAMPLES",
                                         "SWITCH",
                                         "SWITCH_CPU_WIDE",
                                         "NAMESPACES",
                                         "KSYMBOL",
                                         "BPF_EVENT",
                                         "CGROUP",
                                         "TEXT_POKE",
                                         "AUX_OUTPUT_HW_ID",
                                         "CALLCHAIN_DEFERRED"};
    static const char *const perf[] = {
        "ATTR",           "EVENT_TYPE",    "TRACING_DATA",    "BUILD_ID",
        "FINISHED_ROUND", "ID_INDEX",      "AUXTRACE_INFO",   "AUXTRACE",
        "AUXTRACE_ERROR", "THREAD_MAP",    "CPU_MAP",         "STAT_CONFIG",
        "STAT",           "STAT_ROUND",    "EVENT_UPDATE",    "TIME_CONV",
        "FEATURE",        "COMPRESSED",    "FINISHED_INIT",   "COMPRESSED2",
        "BPF_METADATA",   "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN"};
    static const char *const simpleperf[] = {"SIMPLEPERF_KALLSYMS",     "SIMPLEPERF_DSO",
                                             "SIMPLEPERF_SYMBOL",       "SIMPLEPERF_SPLIT",
                                             "SIMPLEPERF_SPLIT_END",    "SIMPLEPERF_EVENT_ID",
                                             "SIMPLEPERF_CALLCHAIN",    "SIMPLEPERF_UNWINDING",
                                             "SIMPLEPERF_TRACING_DATA", "SIMPLEPERF_DEBUG"};
    if (type - RECORD_MMAP < COUNT_OF(kernel))
        return kernel[type - RECORD_MMAP];
    if (type - RECORD_ATTR < COUNT_OF(perf))
        return perf[type - RECORD_ATTR];
    if (type - RECORD_SIMPLEPERF_FIRST < COUNT_OF(simpleperf))
        return simpleperf[type - RECORD_SIMPLEPERF_FIRST];
    return NULL;
}
