/*
 * Writes perf.data for any architecture, byte order and form. It shares nothing with src/perfdata
 * but the format's numbers. Create a writer, add the events, then records and features, and finish.
 * Zero is a usable default for every member below. Arguments are copied.
 */
#pragma once

#include "base/array.h"
#include "base/build_id.h"
#include "base/error.h"
#include "perfdata/format.h"
#include "writer/fields.h"

struct writer_options {
    const char *arch; /* NULL: no ARCH feature */
    bool big_endian;
    bool pipe;
    uint32_t compression; /* 0, RECORD_COMPRESSED or RECORD_COMPRESSED2 */
    size_t chunk_size;    /* bytes of records for each compressed one; they straddle. 0: 1000 */
    uint32_t attr_size;   /* 0: 128 */
    bool narrow_longs;    /* the feature bitmap is that of a 32-bit perf */
    bool old_magic;       /* PERFFILE */
    bool unfinished;      /* as if the recorder was killed: data size 0, and no features */
    bool headerless;      /* records only, as in a data.N file of the directory form */
};

struct writer_event {
    const char *name; /* NULL for all events: no EVENT_DESC feature */
    uint32_t type;
    uint64_t config;
    uint64_t period;
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t flags; /* ATTR_..., in little-endian order */
    uint64_t branch_sample_type;
    uint64_t user_register_mask;
    uint64_t interrupt_register_mask;
    uint32_t user_stack_size;
    int32_t clockid;
    uint16_t max_stack;
};

/* Whose a record is, and when. Records other than samples show it if ATTR_SAMPLE_ID_ALL is set. */
struct writer_origin {
    size_t event;
    int32_t pid;
    int32_t tid;
    uint32_t cpu;
    uint64_t time;
    uint16_t misc; /* the CPU mode, and any flags */
    bool no_id;    /* id 0, as in records that perf makes up */
};

struct writer_branch {
    uint64_t from;
    uint64_t to;
    uint64_t flags; /* in little-endian order */
};

struct writer_registers {
    uint64_t abi;
    uint64_t values[64]; /* by perf's index; the event's mask selects */
};

/* The event's sample_type selects what is written. */
struct writer_sample {
    uint64_t ip;
    uint64_t addr;
    uint64_t period;
    const uint64_t *counters; /* of this event and, in a group, of those after it */
    size_t counter_count;
    const uint64_t *chain;
    size_t chain_length;
    struct span raw;
    const struct writer_branch *branches;
    size_t branch_count;
    uint64_t branch_register; /* of the newest branch, from 1; 0 if unknown */
    struct writer_registers user_registers;
    struct writer_registers interrupt_registers;
    struct span stack; /* the valid part; padded to the event's user_stack_size */
    uint64_t weight;
    uint64_t data_source;
    uint64_t transaction;
    uint64_t physical_address;
    uint64_t cgroup;
    uint64_t data_page_size;
    uint64_t code_page_size;
    struct span aux;
};

struct writer_mmap {
    uint64_t start;
    uint64_t length;
    uint64_t offset;
    const char *path;
    bool old;                 /* MMAP rather than MMAP2 */
    struct build_id build_id; /* if any, in place of the inode */
    uint32_t major;
    uint32_t minor;
    uint64_t inode;
    uint64_t generation;
    uint32_t prot;  /* 0: read and execute */
    uint32_t flags; /* 0: private */
};

enum writer_feature {
    WRITER_TRACING_DATA = 1,
    WRITER_BUILD_ID = 2,
    WRITER_HOSTNAME = 3,
    WRITER_OS_RELEASE = 4,
    WRITER_VERSION = 5,
    WRITER_ARCH = 6,
    WRITER_CPU_COUNT = 7,
    WRITER_CPU_ID = 9,
    WRITER_EVENT_DESC = 12,
    WRITER_GROUP_DESC = 17,
    WRITER_AUXTRACE = 18,
    WRITER_DIR_FORMAT = 24,
    WRITER_BPF_PROG_INFO = 25,
    WRITER_BPF_BTF = 26,
    WRITER_COMPRESSED = 27,
    WRITER_CLOCK_DATA = 29,
    WRITER_FEATURE_LIMIT = 256,
};

/* Bits of read_format and branch_sample_type that change the layout of a sample. */
enum {
    WRITER_READ_ENABLED = 1 << 0,
    WRITER_READ_RUNNING = 1 << 1,
    WRITER_READ_ID = 1 << 2,
    WRITER_READ_GROUP = 1 << 3,
    WRITER_READ_LOST = 1 << 4,
    WRITER_BRANCH_HW_INDEX = 1 << 17,
    WRITER_BRANCH_COUNTERS = 1 << 19,
};

struct writer *writer_create(const struct writer_options *options);
void writer_destroy(struct writer *writer);
/* The whole recording, valid until the writer is destroyed. Add nothing afterwards. */
struct span writer_finish(struct writer *writer);
/* Finishes into a file; "-" is standard output. */
bool writer_save(struct writer *writer, const char *path, struct error *error);

/* Returns the event's index. */
size_t writer_add_event(struct writer *writer, const struct writer_event *event);
const struct writer_event *writer_event_at(const struct writer *writer, size_t index);
/* The id by which records name the event with this index. */
uint64_t writer_event_id(size_t index);

void writer_sample(struct writer *writer, struct writer_origin origin,
                   const struct writer_sample *sample);
void writer_mmap(struct writer *writer, struct writer_origin origin,
                 const struct writer_mmap *mmap);
void writer_comm(struct writer *writer, struct writer_origin origin, const char *name);
/* `type` is RECORD_FORK or RECORD_EXIT. */
void writer_task(struct writer *writer, struct writer_origin origin, uint32_t type,
                 int32_t parent_pid, int32_t parent_tid);
void writer_ksymbol(struct writer *writer, struct writer_origin origin, uint64_t start,
                    uint32_t length, uint16_t type, bool unregister, const char *name);
void writer_text_poke(struct writer *writer, struct writer_origin origin, uint64_t address,
                      struct span old_bytes, struct span new_bytes);
/* With `other_pid` -1 a SWITCH, else a SWITCH_CPU_WIDE. */
void writer_switch(struct writer *writer, struct writer_origin origin, int32_t other_pid,
                   int32_t other_tid);
void writer_lost(struct writer *writer, struct writer_origin origin, uint64_t count);
void writer_round(struct writer *writer);

/* An entry of the build-id table; in a pipe, a BUILD_ID record. `pid` is -1 for the host. */
void writer_build_id(struct writer *writer, enum cpu_mode mode, int32_t pid,
                     const struct build_id *id, const char *path);
void writer_string_feature(struct writer *writer, unsigned feature, const char *string);
void writer_clock_data(struct writer *writer, uint32_t clockid, uint64_t wall_time,
                       uint64_t clock_time);

/* The escapes. This gives empty fields in the writer's byte order, for the caller to free. */
struct fields writer_fields(const struct writer *writer);
/* The body of a feature, for the caller to add to. */
struct fields *writer_feature(struct writer *writer, unsigned feature);
/* Any record. One of a type below 64 is padded, and gets the fields of its origin. */
void writer_record(struct writer *writer, struct writer_origin origin, uint32_t type,
                   struct span body);
/* Bytes as they are, never compressed: the payload after an AUXTRACE record, or damage. */
void writer_payload(struct writer *writer, struct span bytes);
/* Where the next record will lie in a file that is not compressed, for the AUXTRACE index. */
uint64_t writer_offset(const struct writer *writer);
