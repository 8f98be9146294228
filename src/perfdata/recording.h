/* A recording in any of its forms, read as one stream of records in time order. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"
#include "base/notes.h"
#include "perfdata/record.h"

#include <sys/types.h>
#include <time.h>

struct recorded_build_id {
    const char *path; /* raw */
    struct build_id id;
    int32_t pid; /* -1: the host */
    enum cpu_mode mode;
};

/* How the processor's counter converts to the times of the samples. */
struct counter_clock {
    uint64_t shift; /* below 64 */
    uint64_t multiplier;
    uint64_t zero;
};

static inline uint64_t counter_time(const struct counter_clock *clock, uint64_t count)
{
    uint64_t low_bits = count & ((UINT64_C(1) << clock->shift) - 1);
    return clock->zero + (count >> clock->shift) * clock->multiplier +
           (low_bits * clock->multiplier >> clock->shift);
}

/* Facts from the headers. They do not change after recording_open(). A missing string is NULL. */
struct recording_info {
    const char *path;
    const char *folder; /* of the directory form, which may hold kcore_dir */
    bool big_endian;
    bool is_pipe;
    bool from_simpleperf;
    uid_t owner;
    uint64_t data_offset; /* these two are 0 for a pipe */
    uint64_t data_size;

    const char *hostname;
    const char *os_release;
    const char *perf_version;
    const char *arch;
    const char *cpu_id;
    uint16_t elf_machine;
    const int32_t *sockets; /* by CPU: see recording_socket() */
    size_t socket_count;

    /* When the file was last written; for standard input, when reading began. */
    struct timespec written;
    /* CLOCK_DATA: at sample time `clock_time`, the wall clock read `wall_time`. Else both 0. */
    uint64_t wall_time;
    uint64_t clock_time;
    /* SAMPLE_TIME, or both 0. */
    uint64_t first_sample_time;
    uint64_t last_sample_time;

    ARRAY(struct recorded_build_id) build_ids;
    uint32_t trace_type;      /* AUXTRACE_..., or 0 without hardware trace */
    struct counter_clock tsc; /* with Intel PT; else its multiplier is 0 */
    struct span bpf_programs;
    struct span bpf_btf;
};

/* -1 if it is not recorded. */
static inline int32_t recording_socket(const struct recording_info *info, int32_t cpu)
{
    return cpu >= 0 && (size_t)cpu < info->socket_count ? info->sockets[cpu] : -1;
}

/* Totals of what has been read in this pass. */
struct recording_progress {
    uint64_t bytes_read;
    uint64_t bytes_total; /* 0: unknown */
    uint64_t lost_samples;
    bool salvaged; /* part of the recording was missing or damaged */
};

struct recording_options {
    bool rewindable;   /* spool a pipe. One with trace, or written backward, is spooled anyway */
    bool never_map;    /* read into buffers, so that a shrinking file cannot raise SIGBUS */
    uint32_t left_out; /* a bit for each of the kernel's types of record that is not wanted */
    /* Optional: open files to read in place of the path, as recording_descriptor() orders them. */
    const int *descriptors;
    size_t descriptor_count;
    struct notes *notes;
};

/* `path` is a file, a folder, or "-" for standard input. */
struct recording *recording_open(const char *path, const struct recording_options *options,
                                 struct error *error);
/* All chunks must have been released. */
void recording_close(struct recording *recording);

const struct recording_info *recording_info(const struct recording *recording);
struct recording_progress recording_progress(const struct recording *recording);
/* For pread(): the file with the headers (or a pipe's copy), then data.0 and so on; then -1. */
int recording_descriptor(const struct recording *recording, size_t index);
/* The id in the build-id table for this raw path, or NULL. `pid` is a guest's, or -1. */
const struct build_id *recording_build_id(const struct recording *recording, const char *path,
                                          int32_t pid);
/* The body of any feature section, simpleperf's too; empty if absent. */
struct span recording_feature(const struct recording *recording, unsigned feature);

bool recording_has_feature(const struct recording *recording, unsigned feature);
/* A string of a feature section: a length, then padded text. */
static inline struct span read_feature_string(struct reader *reader)
{
    return read_padded_text(reader, read_u32(reader));
}

/* A pipe may add events as it is read; only the thread that reads may ask. */
size_t recording_event_count(const struct recording *recording);
const struct event *recording_event(const struct recording *recording, size_t index);
/* Adds an event for samples that are decoded from trace. */
const struct event *recording_add_event(struct recording *recording, const char *name,
                                        const struct event_attr *attr);

/* From now on, FINISHED_ROUND comes after the records of its round, not when it is read. */
void recording_date_rounds(struct recording *recording);

enum read_result { READ_RECORD, READ_END, READ_FAILED, READ_IDLE };

/* That long from now, recording_next() gives READ_IDLE rather than wait for a pipe. 0: never. */
void recording_set_deadline(struct recording *recording, unsigned milliseconds);

/*
 * The next record, valid until the next call. A sample that reads counters comes once for each
 * counter that advanced. Damage ends the stream early with a note; it is not a failure.
 */
enum read_result recording_next(struct recording *recording, struct record *record,
                                struct error *error);
/*
 * A faster way to the next records while they are plain samples: gives at most `limit`, and no more
 * once they hold about `size` bytes. They are valid until recording_next(), which must follow a 0.
 */
size_t recording_next_samples(struct recording *recording, struct record *records, size_t limit,
                              size_t size);
/* Reads to the end, for the totals and the notes. */
bool recording_skip_rest(struct recording *recording, struct error *error);
/* How many records this pass has read, as they are in the file; and how many of a known type. */
uint64_t recording_record_total(const struct recording *recording);
uint64_t recording_record_count(const struct recording *recording, uint32_t type);
/* Likewise for the samples of one event. */
uint64_t recording_sample_count(const struct recording *recording, const struct event *event);
/* Starts again. Does nothing before the first record; later, fails on a pipe not spooled. */
bool recording_rewind(struct recording *recording, struct error *error);
