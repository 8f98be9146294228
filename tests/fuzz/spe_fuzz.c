/*
 * Arm SPE metadata and trace. An input is the size of the metadata in words (one byte), the AUX
 * flags (one), the metadata, and then the trace.
 */
#include "fuzz.h"
#include "replay/session.h"
#include "writer/writer.h"

#include <stdio.h>
#include <unistd.h>

static void add_trace(struct writer *writer, struct reader input)
{
    uint8_t words = read_u8(&input), flags = read_u8(&input);
    struct writer_origin origin = {.pid = 100, .tid = 100, .time = 2};
    AUTO_FIELDS struct fields clock = {0}, metadata = {0}, aux = {0}, header = {0};
    put_zeros(&clock, 24);
    writer_record(writer, origin, RECORD_TIME_CONV, fields_span(&clock));
    put_u64(&metadata, AUXTRACE_ARM_SPE);
    put_span(&metadata, read_items(&input, words, sizeof(uint64_t)));
    writer_record(writer, origin, RECORD_AUXTRACE_INFO, fields_span(&metadata));
    put_u64(&aux, flags & 2 ? input.left : 0); /* in a snapshot, it is the end */
    put_u64(&aux, input.left);
    put_u64(&aux, flags);
    writer_record(writer, origin, RECORD_AUX, fields_span(&aux));
    put_u64(&header, input.left);
    put_zeros(&header, 32);
    writer_record(writer, origin, RECORD_AUXTRACE, fields_span(&header));
    writer_payload(writer, read_span(&input, input.left));
}

static void decode(struct trace *trace)
{
    struct record record;
    struct view view;
    struct sample sample;
    if (!trace_start(trace, NULL))
        abort();
    while (trace_next(trace, &record, &view, NULL) == READ_RECORD)
        if (record.type == RECORD_TRACE_SAMPLE)
            trace_sample_parse(&record, &sample);
    trace_stop(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct writer *writer = writer_create(&(struct writer_options){"aarch64"});
    writer_add_event(writer, &(struct writer_event){
                                 .config = 1, /* with timestamps */
                                 .sample_type = SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU,
                                 .flags = ATTR_SAMPLE_ID_ALL,
                             });
    add_trace(writer, reader_of((struct span){data, size}, false));

    struct span recording = writer_finish(writer);
    int descriptor = file_open_scratch(NULL);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (!file_write(descriptor, path, recording.data, recording.size, NULL))
        abort();
    struct session_options options = {.trace.itrace = size % 2 ? "i2ibM" : "i1ibfmtaMle",
                                      .jobs = 1};
    struct error error;
    struct session *session = session_open(path, &options, &error);
    if (!session)
        abort();
    if (session->trace)
        decode(session->trace);
    session_close(session);
    close(descriptor);
    writer_destroy(writer);
    return 0;
}
