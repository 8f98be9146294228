#include "locate/host.h"

#include "base/lines.h"
#include "base/text.h"
#include "image/elf_image.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* How far perf's clock may be from this machine's. */
enum { CLOCK_SLACK = 1000 * 1000 * 1000 };
enum { START_TIME_FIELD = 19 }; /* in /proc/PID/stat, counted from the one after the name */

static int64_t clock_now(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return nanoseconds_of(now);
}

/* The wall clock is read last, so that a delay between the two makes this late, never early. */
static int64_t zero_of(clockid_t clock)
{
    int64_t elapsed = clock_now(clock);
    return clock_now(CLOCK_REALTIME) - elapsed;
}

int64_t birth_time(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_TYPE | STATX_BTIME, &status) ||
        !(status.stx_mask & STATX_BTIME) || S_ISFIFO(status.stx_mode))
        return 0;
    return nanoseconds_of(
        (struct timespec){(time_t)status.stx_btime.tv_sec, (long)status.stx_btime.tv_nsec});
}

void host_init(struct host *host, const struct recording *recording)
{
    host->recording = recording;
    host->info = recording_info(recording);
    uname(&host->names);
    host->booted = zero_of(CLOCK_BOOTTIME);
    host->recording_created = birth_time(host->info->path);
}

bool host_has_recorded_names(const struct host *host)
{
    return same_string(host->info->hostname, host->names.nodename) &&
           same_string(host->info->os_release, host->names.release);
}

struct build_id host_kernel_build_id(void)
{
    struct build_id id = {0};
    struct file *notes = file_load("/sys/kernel/notes", NULL);
    if (notes)
        id = elf_notes_build_id(notes->bytes, BYTE_ORDER == BIG_ENDIAN, 4);
    file_close(notes);
    return id;
}

/* The symbol is near the start, so this reads far less than the whole list. */
static uint64_t read_kernel_symbol(const char *wanted)
{
    FILE *list = fopen("/proc/kallsyms", "re");
    uint64_t address = 0;
    char line[1024];
    while (list && fgets(line, sizeof line, list)) {
        struct span rest = span_trimmed(span_of_string(line));
        struct span number = take_field(&rest);
        take_field(&rest);
        if (span_is(rest, wanted) && parse_hex(number, &address))
            break;
    }
    if (list)
        fclose(list);
    return address;
}

static bool has_recorded_reference(struct host *host)
{
    const struct mapping *core = host->recorded_kernel;
    const char *bracket = core ? strchr(core->backing->path, ']') : NULL;
    if (!bracket || !core->offset)
        return false;
    if (once_begin(&host->reference_once)) {
        host->reference = read_kernel_symbol(bracket[1] ? bracket + 1 : "_text");
        once_end(&host->reference_once);
    }
    return host->reference == core->offset;
}

static const struct build_id *recorded_kernel_id(const struct host *host)
{
    const struct mapping *core = host->recorded_kernel;
    if (core && core->backing->build_id.size)
        return &core->backing->build_id;
    return recording_build_id(host->recording, "[kernel.kallsyms]", -1);
}

enum id_comparison { ID_UNKNOWN, ID_SAME, ID_OTHER };

static enum id_comparison compare_kernel_ids(struct host *host)
{
    const struct build_id *recorded = recorded_kernel_id(host);
    if (!recorded || !recorded->size)
        return ID_UNKNOWN;
    if (once_begin(&host->kernel_id_once)) {
        host->kernel_id = host_kernel_build_id();
        once_end(&host->kernel_id_once);
    }
    if (!host->kernel_id.size)
        return ID_UNKNOWN;
    return build_id_matches(recorded, &host->kernel_id) ? ID_SAME : ID_OTHER;
}

static bool contradicts(const char *recorded, const char *here)
{
    return recorded && strcmp(recorded, here) != 0;
}

bool host_may_run_recorded_kernel(struct host *host)
{
    enum id_comparison ids = compare_kernel_ids(host);
    if (ids != ID_UNKNOWN)
        return ids == ID_SAME;
    return !contradicts(host->info->os_release, host->names.release) &&
           has_recorded_reference(host);
}

bool host_runs_recorded_kernel(struct host *host)
{
    return (host->info->os_release || compare_kernel_ids(host) != ID_UNKNOWN) &&
           host_may_run_recorded_kernel(host);
}

bool host_made_recording(struct host *host)
{
    if (contradicts(host->info->hostname, host->names.nodename) ||
        contradicts(host->info->os_release, host->names.release) ||
        compare_kernel_ids(host) == ID_OTHER)
        return false;
    return host->info->hostname || host_runs_recorded_kernel(host);
}

bool host_is_in_recorded_boot(struct host *host)
{
    int64_t uptime = clock_now(CLOCK_BOOTTIME) + CLOCK_SLACK * INT64_C(60);
    return host_may_run_recorded_kernel(host) && has_recorded_reference(host) &&
           !contradicts(host->info->hostname, host->names.nodename) &&
           host_recording_end(host) >= host->booted &&
           (host->info->wall_time || host->info->last_sample_time <= (uint64_t)uptime);
}

static int64_t bounded(uint64_t time)
{
    return (int64_t)MIN(time, INT64_MAX / 4);
}

int64_t host_recording_end(const struct host *host)
{
    const struct recording_info *info = host->info;
    if (!info->wall_time || !info->last_sample_time)
        return nanoseconds_of(info->written);
    return bounded(info->wall_time) - bounded(info->clock_time) + bounded(info->last_sample_time);
}

int64_t host_latest_sample(const struct host *host)
{
    return host->is_live ? clock_now(CLOCK_REALTIME) : host_recording_end(host);
}

int64_t host_recording_start(const struct host *host)
{
    const struct recording_info *info = host->info;
    /* A copy is made and finished almost at once, or is given an earlier time. */
    int64_t span = bounded(info->last_sample_time) - bounded(info->first_sample_time);
    int64_t writing = nanoseconds_of(info->written) - host->recording_created;
    return writing > 0 && writing + LONGEST_TICK >= span ? host->recording_created : 0;
}

uint64_t host_time_before(const struct host *host, uint64_t last, int64_t moment)
{
    const struct recording_info *info = host->info;
    if (!info->wall_time && !last)
        return 0;
    /* The file was last written after its last sample. */
    int64_t zero = info->wall_time ? bounded(info->wall_time) - bounded(info->clock_time)
                                   : nanoseconds_of(info->written) + LONGEST_TICK - bounded(last);
    return moment <= zero ? 0 : (uint64_t)(moment - zero);
}

uint64_t host_time_after(const struct host *host, int64_t moment)
{
    const int64_t slack = CLOCK_SLACK * INT64_C(10);
    const struct recording_info *info = host->info;
    /* Copying the recording makes the one estimate too late, and a reboot the other. */
    int64_t zero =
        info->wall_time
            ? bounded(info->wall_time) - bounded(info->clock_time)
            : MIN(host->booted, nanoseconds_of(info->written) - bounded(info->last_sample_time));
    return (uint64_t)MAX(moment - zero + slack, 1);
}

static struct file *load_process_file(int32_t pid, const char *name)
{
    AUTO_FREE char *path = memory_format("/proc/%" PRId32 "/%s", pid, name);
    return file_load(path, NULL);
}

/* INT64_MAX if it is not running. */
static int64_t start_of(const struct host *host, int32_t pid)
{
    struct file *file = load_process_file(pid, "stat");
    const uint8_t *name_end = file ? memrchr(file->bytes.data, ')', file->bytes.size) : NULL;
    uint64_t ticks = 0;
    if (name_end) {
        size_t skipped = (size_t)(name_end + 1 - file->bytes.data);
        struct span rest = span_trimmed((struct span){name_end + 1, file->bytes.size - skipped});
        for (int i = 0; i < START_TIME_FIELD; i++)
            take_field(&rest);
        parse_decimal(take_field(&rest), &ticks);
    }
    file_close(file);
    int64_t tick = (int64_t)NANOSECONDS_PER_SECOND / sysconf(_SC_CLK_TCK);
    return name_end ? host->booted + (int64_t)ticks * tick : INT64_MAX;
}

static int32_t inner_pid_of(int32_t pid)
{
    struct file *file = load_process_file(pid, "status");
    struct lines lines = lines_of(file ? file->bytes : (struct span){0});
    uint64_t inner = (uint64_t)pid;
    for (struct span line; lines_next(&lines, &line);)
        if (span_is(take_field(&line), "NSpid:"))
            while (line.size)
                parse_decimal(take_field(&line), &inner);
    file_close(file);
    return (int32_t)inner;
}

static bool differs_from_ours(int32_t pid, const char *name)
{
    AUTO_FREE char *their_path = memory_format("/proc/%" PRId32 "/%s", pid, name);
    AUTO_FREE char *our_path = memory_format("/proc/self/%s", name);
    struct stat theirs;
    struct stat ours;
    return stat(their_path, &theirs) == 0 && stat(our_path, &ours) == 0 &&
           (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
}

bool host_process(struct host *host, int32_t pid, struct live_process *process)
{
    process->started = pid > 0 && pid != host->gone ? start_of(host, pid) : INT64_MAX;
    if (process->started > host_latest_sample(host)) {
        host->gone = host->is_live ? 0 : pid;
        return false;
    }
    process->has_own_root = differs_from_ours(pid, "root") || differs_from_ours(pid, "ns/mnt");
    process->inner_pid = inner_pid_of(pid);
    return true;
}

static bool line_maps(struct span line, const struct backing *backing, uint64_t *start,
                      uint64_t *end)
{
    struct span range = take_field(&line);
    const uint8_t *dash = memchr(range.data, '-', range.size);
    if (!dash)
        return false;
    size_t start_size = (size_t)(dash - range.data);
    return parse_hex((struct span){range.data, start_size}, start) &&
           parse_hex((struct span){dash + 1, range.size - start_size - 1}, end) &&
           *start<backing->first_end && * end> backing->first_start &&
           memmem(line.data, line.size, backing->path, strlen(backing->path));
}

bool host_still_maps(const struct backing *backing, uint64_t *start, uint64_t *end)
{
    struct file *file = load_process_file(backing->first_pid, "maps");
    struct lines lines = lines_of(file ? file->bytes : (struct span){0});
    bool found = false;
    for (struct span line; !found && lines_next(&lines, &line);)
        found = line_maps(line, backing, start, end);
    file_close(file);
    return found;
}
