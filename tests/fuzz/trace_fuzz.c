/*
 * CoreSight metadata and trace. An input is the size of the metadata in words (one byte), the AUX
 * flags (two), the metadata, and then the trace, which runs through a page of made-up code.
 */
#include "fuzz.h"
#include "replay/session.h"
#include "writer/writer.h"

#include <stdio.h>
#include <unistd.h>

enum { CODE_START = 0x10000, CODE_SIZE = 4096, SAMPLE_LIMIT = 20000 };

/* Short branches, calls, returns and system calls of A64, A32 and T32, among other instructions. */
static void add_code(struct writer *writer)
{
    static const uint32_t instructions[] = {
        0xd503201f, 0x54000041, 0x94000004, 0xd65f03c0, 0xd4000001, 0x17fffffd, 0xd69f03e0,
        0xe1a00000, 0x1a000001, 0xeb000002, 0xe12fff1e, 0xd101bf00, 0x4770df00, 0xf804f000};
    AUTO_FIELDS struct fields code = {0};
    for (uint64_t i = 0; i < CODE_SIZE / 4; i++)
        put_u32(&code, instructions[hash_mix(1, i) % COUNT_OF(instructions)]);
    struct writer_origin origin = {.time = 1, .misc = MODE_KERNEL};
    writer_ksymbol(writer, origin, CODE_START, CODE_SIZE, KSYMBOL_OUT_OF_LINE, false, "code");
    writer_text_poke(writer, origin, CODE_START, (struct span){0}, fields_span(&code));
}

static void add_trace(struct writer *writer, struct reader input)
{
    uint8_t words = read_u8(&input);
    uint16_t flags = read_u16(&input);
    struct writer_origin origin = {.pid = 100, .tid = 100, .time = 2};
    AUTO_FIELDS struct fields metadata = {0};
    put_u64(&metadata, AUXTRACE_CORESIGHT);
    put_span(&metadata, read_items(&input, words, sizeof(uint64_t)));
    writer_record(writer, origin, RECORD_AUXTRACE_INFO, fields_span(&metadata));

    AUTO_FIELDS struct fields aux = {0};
    put_u64(&aux, 0);
    put_u64(&aux, input.left);
    put_u64(&aux, flags);
    writer_record(writer, origin, RECORD_AUX, fields_span(&aux));

    AUTO_FIELDS struct fields header = {0};
    put_u64(&header, input.left);
    put_zeros(&header, 32);
    writer_record(writer, origin, RECORD_AUXTRACE, fields_span(&header));
    writer_payload(writer, read_span(&input, input.left));
}

static void decode(struct trace *trace)
{
    struct record record;
    struct view view;
    struct sample sample = {0};
    if (!trace_start(trace, NULL))
        abort();
    for (int i = 0; i < SAMPLE_LIMIT && trace_next(trace, &record, &view, NULL) == READ_RECORD; i++)
        if (record.type == RECORD_TRACE_SAMPLE)
            trace_sample_parse(&record, &sample);
    trace_stop(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct writer *writer = writer_create(&(struct writer_options){"aarch64"});
    writer_add_event(writer, &(struct writer_event){
                                 .sample_type = SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU,
                                 .flags = ATTR_SAMPLE_ID_ALL,
                             });
    add_code(writer);
    add_trace(writer, reader_of((struct span){data, size}, false));

    struct span recording = writer_finish(writer);
    int descriptor = file_open_scratch(NULL);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (!file_write(descriptor, path, recording.data, recording.size, NULL))
        abort();
    struct session_options options = {.trace.itrace = "i7ibg8l4e", .jobs = 1};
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
