/*
 * Records other than samples. Each parser is pure, and returns false if the record is too short.
 * Spans point into the record; text is raw, and has no terminator.
 */
#pragma once

#include "base/build_id.h"
#include "perfdata/record.h"

enum { MAP_PROT_READ = 1, MAP_PROT_WRITE = 2, MAP_PROT_EXECUTE = 4, MAP_FLAG_SHARED = 1 };

/* MMAP and MMAP2. For the former, `prot` is made up from the header. */
struct mmap_record {
    int32_t pid;
    int32_t tid;
    uint64_t start;
    uint64_t length;
    uint64_t offset;
    bool has_inode;
    uint32_t major;
    uint32_t minor;
    uint64_t inode;
    uint64_t generation;
    struct build_id build_id;
    uint32_t prot;
    uint32_t flags;
    struct span path;
};

struct comm_record {
    int32_t pid;
    int32_t tid;
    struct span name;
};

/* FORK and EXIT. */
struct task_record {
    int32_t pid;
    int32_t parent_pid;
    int32_t tid;
    int32_t parent_tid;
    uint64_t time;
};

struct ksymbol_record {
    uint64_t start;
    uint32_t length;
    uint16_t type;
    bool unregistered;
    struct span name;
};

struct text_poke_record {
    uint64_t address;
    struct span old_bytes;
    struct span new_bytes;
};

/* SWITCH, where the other task is -1, and SWITCH_CPU_WIDE. */
struct switch_record {
    bool out;
    bool preempted;
    int32_t other_pid;
    int32_t other_tid;
};

struct cgroup_record {
    uint64_t id;
    struct span path;
};

bool mmap_parse(const struct record *record, struct mmap_record *mmap);
bool comm_parse(const struct record *record, struct comm_record *comm);
bool task_parse(const struct record *record, struct task_record *task);
bool ksymbol_parse(const struct record *record, struct ksymbol_record *ksymbol);
bool text_poke_parse(const struct record *record, struct text_poke_record *poke);
bool switch_parse(const struct record *record, struct switch_record *change);
bool cgroup_parse(const struct record *record, struct cgroup_record *cgroup);
/* LOST and LOST_SAMPLES. */
bool lost_parse(const struct record *record, uint64_t *count);

/* Such as "MMAP2"; NULL for an unknown type. */
const char *record_type_name(uint32_t type);

/* What follows the header, for records that only one module knows, such as those of trace. */
static inline struct reader record_body(const struct record *record)
{
    return reader_at(record->bytes, 8, record->big_endian);
}
