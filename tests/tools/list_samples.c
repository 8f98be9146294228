/* Prints "pid/tid time address" for each sample, with nothing but the reader of recordings. */
#include "base/lines.h"
#include "perfdata/recording.h"
#include "perfdata/sample.h"

#include <inttypes.h>
#include <stdio.h>

static bool list_samples(struct recording *recording, struct error *error)
{
    struct record record;
    enum read_result result;
    while ((result = recording_next(recording, &record, error)) == READ_RECORD) {
        struct sample sample;
        if (record.type == RECORD_SAMPLE && sample_parse(&record, &sample))
            printf("%" PRId32 "/%" PRId32 " %" PRIu64 ".%09" PRIu64 ": %" PRIx64 "\n", sample.pid,
                   sample.tid, sample.time / NANOSECONDS_PER_SECOND,
                   sample.time % NANOSECONDS_PER_SECOND, sample.ip);
    }
    return result == READ_END;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    struct notes notes = {0};
    struct error error;
    struct recording *recording =
        recording_open(argv[1], &(struct recording_options){.notes = &notes}, &error);
    bool listed = recording && list_samples(recording, &error);
    if (!listed)
        fprintf(stderr, "%s\n", error.message);
    array_each(line, &notes.lines)
        fprintf(stderr, "%s\n", *line);
    recording_close(recording);
    notes_free(&notes);
    return !listed;
}
