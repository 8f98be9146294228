/* What this machine has in common with the one that was recorded. Thread-safe. */
#pragma once

#include "base/file.h"
#include "base/once.h"
#include "perfdata/recording.h"
#include "space/mapping.h"

#include <sys/stat.h>
#include <sys/utsname.h>

/* In nanoseconds: how coarse the kernel's times of files can be. */
enum { LONGEST_TICK = 10 * 1000 * 1000 };

struct host {
    const struct recording *recording;
    const struct recording_info *info;
    _Atomic(const struct mapping *) recorded_kernel;
    struct utsname names;
    bool is_live; /* the recording is a pipe that is still being written */
    /* Wall times, in nanoseconds. */
    int64_t booted;
    int64_t recording_created; /* 0: unknown */

    _Atomic int32_t
        gone; /* the last pid found not to run: it is asked about for each of its files */
    struct once kernel_id_once;
    struct build_id kernel_id;
    struct once reference_once;
    uint64_t reference; /* the address here of the recording's reference symbol; 0: unknown */
};

void host_init(struct host *host, const struct recording *recording);
/* Of the running kernel; empty if it does not tell. */
struct build_id host_kernel_build_id(void);

/* The hostname and the kernel release are both recorded, and are this machine's. */
bool host_has_recorded_names(const struct host *host);
/* By build-id or, without one, by the reference symbol's address and the release. */
bool host_runs_recorded_kernel(struct host *host);
/* Also by that address alone, which is no evidence: without KASLR, other kernels share it. */
bool host_may_run_recorded_kernel(struct host *host);
bool host_made_recording(struct host *host);
bool host_is_in_recorded_boot(struct host *host);

static inline int64_t nanoseconds_of(struct timespec time)
{
    /* Far enough from the limits that differences cannot overflow. */
    const int64_t limit = INT64_MAX / 4 / 1000000000;
    return MAX(MIN((int64_t)time.tv_sec, limit), -limit) * 1000000000 + time.tv_nsec;
}

/* The wall time at which an inode was made; 0 if unknown. */
int64_t birth_time(const char *path);
/* The wall time by which the recording was over. */
int64_t host_recording_end(const struct host *host);
/* The same; but of a live pipe, the present. */
int64_t host_latest_sample(const struct host *host);
/* One at which it had not begun; 0 if unknown, as for a copy. */
int64_t host_recording_start(const struct host *host);

/* A sample time surely earlier than the wall time `moment`, or 0. `last` is the latest recorded. */
uint64_t host_time_before(const struct host *host, uint64_t last, int64_t moment);
/* A sample time, never 0, that is surely later than the wall time `moment` on this machine. */
uint64_t host_time_after(const struct host *host, int64_t moment);

/* A process that is running now. */
struct live_process {
    int64_t started; /* a wall time */
    bool has_own_root;
    int32_t inner_pid; /* in its own pid namespace */
};

/* False unless `pid` is running, and has been since before the recording ended. */
bool host_process(struct host *host, int32_t pid, struct live_process *process);
/* Whether the process that first mapped `backing` still maps it, and where. */
bool host_still_maps(const struct backing *backing, uint64_t *start, uint64_t *end);
