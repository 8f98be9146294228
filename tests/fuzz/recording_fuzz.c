/* The container, its features and its records, with all that parses or prints them. */
#include "fuzz/fuzz.h"

#include "base/file.h"
#include "output/header.h"
#include "perfdata/sample.h"
#include "perfdata/side_band.h"

#include <sys/mman.h>
#include <unistd.h>

/* Reads both ends, so that the sanitizer sees a span that leaves its buffer. */
static uint64_t touch(struct span bytes)
{
    return bytes.size ? bytes.data[0] + bytes.data[bytes.size - 1] : 0;
}

static uint64_t touch_sample(const struct record *record)
{
    struct sample sample;
    if (!sample_parse(record, &sample))
        return 0;
    uint64_t user = 0;
    uint64_t interrupt = 0;
    sample_register(&sample.user_registers, 8, &user);
    sample_register(&sample.interrupt_registers, 63, &interrupt);
    return user + interrupt + touch(sample.raw) + touch(sample.user_stack) +
           word_at(sample.callchain, sample.callchain.count - 1) +
           sample_branch(&sample, sample_branch_count(&sample) - 1).to + strlen(sample.event->name);
}

static uint64_t touch_side_band(const struct record *record)
{
    struct mmap_record mmap;
    struct comm_record comm;
    struct task_record task;
    struct ksymbol_record ksymbol;
    struct text_poke_record poke;
    struct switch_record change;
    task_parse(record, &task);
    switch_parse(record, &change);
    return (mmap_parse(record, &mmap) ? touch(mmap.path) : 0) +
           (comm_parse(record, &comm) ? touch(comm.name) : 0) +
           (ksymbol_parse(record, &ksymbol) ? touch(ksymbol.name) : 0) +
           (text_poke_parse(record, &poke) ? touch(poke.old_bytes) + touch(poke.new_bytes) : 0);
}

static void read_twice(struct recording *recording)
{
    volatile uint64_t sum = 0;
    struct record record;
    /* A few kilobytes of zstd can hold millions of records, which teach nothing new. */
    enum { RECORD_LIMIT = 100000 };
    for (int count = 0; recording_next(recording, &record, NULL) == READ_RECORD; count++) {
        if (count == RECORD_LIMIT)
            return;
        sum += touch(record.bytes) +
               (record.type == RECORD_SAMPLE ? touch_sample(&record) : touch_side_band(&record));
    }
    (void)sum;
    AUTO_TEXT struct text out = {0};
    render_header(&out, recording);
    render_stats(&out, recording, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int descriptor = memfd_create("recording", MFD_CLOEXEC);
    if (descriptor < 0 || !file_write(descriptor, "memory", data, size, NULL))
        abort();
    AUTO_FREE char *path = memory_format("/proc/self/fd/%d", descriptor);
    struct notes notes = {0};
    struct recording *recording = recording_open(
        path, &(struct recording_options){.never_map = size % 2, .notes = &notes}, NULL);
    if (recording)
        read_twice(recording);
    recording_close(recording);
    notes_free(&notes);
    close(descriptor);
    return 0;
}
