/*
 * Intel PT. An input is a byte of settings and then the trace, which is split over two buffers and
 * runs through a page of made-up code.
 */
#include "fuzz.h"
#include "replay/session.h"
#include "writer/writer.h"

#include <stdio.h>
#include <unistd.h>

enum { CODE_SIZE = 4096, SAMPLE_LIMIT = 20000, PT_EVENT_CONFIG = 0x14612 };
enum { SNAPSHOT = 1, PER_CPU = 2, TIMELESS = 4, QUICK = 8, BY_TIME = 16, OLD_PROCESSOR = 32 };
#define CODE_START UINT64_C(0xffffffffc0000000)
#define ATTR_AUX_OUTPUT (UINT64_C(1) << 31)

/* Short branches, calls, returns and system calls, among other instructions. */
static void add_code(struct writer *writer)
{
    static const uint32_t instructions[] = {0x90909090, 0x02759090, 0xf0749090, 0x909090c3,
                                            0x9090d0ff, 0x9090e0ff, 0x9090050f, 0x04eb9090,
                                            0xfeeb9090, 0x000008e8, 0x90900000, 0x90c20148};
    AUTO_FIELDS struct fields code = {0};
    for (uint64_t i = 0; i < CODE_SIZE / 4; i++)
        put_u32(&code, instructions[hash_mix(1, i) % COUNT_OF(instructions)]);
    struct writer_origin origin = {.time = 1, .misc = MODE_KERNEL};
    writer_ksymbol(writer, origin, CODE_START, CODE_SIZE, KSYMBOL_OUT_OF_LINE, false, "code");
    writer_text_poke(writer, origin, CODE_START, (struct span){0}, fields_span(&code));
}

static void add_buffer(struct writer *writer, uint8_t settings, uint64_t offset, struct span bytes)
{
    AUTO_FIELDS struct fields header = {0};
    put_u64(&header, bytes.size);
    put_u64(&header, offset);
    put_zeros(&header, 12);
    put_u32(&header, 100);
    put_u64(&header, settings & PER_CPU ? 0 : UINT32_MAX);
    writer_record(writer, (struct writer_origin){0}, RECORD_AUXTRACE, fields_span(&header));
    writer_payload(writer, bytes);
}

static void add_trace(struct writer *writer, uint8_t settings, struct reader input)
{
    const uint64_t words[] = {AUXTRACE_INTEL_PT,
                              0,
                              0,
                              1,
                              0,
                              !(settings & TIMELESS),
                              0x400,
                              0x800,
                              0,
                              settings & SNAPSHOT,
                              settings & PER_CPU,
                              0x200,
                              0x3c000,
                              16,
                              1,
                              2,
                              20,
                              0,
                              1};
    AUTO_FIELDS struct fields metadata = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        put_u64(&metadata, words[i]);
    writer_record(writer, (struct writer_origin){0}, RECORD_AUXTRACE_INFO, fields_span(&metadata));
    size_t half = input.left / 2;
    add_buffer(writer, settings, 0, read_span(&input, half));
    add_buffer(writer, settings, half, read_span(&input, input.left));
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
    struct reader input = reader_of((struct span){data, size}, false);
    uint8_t settings = read_u8(&input);
    struct writer *writer = writer_create(&(struct writer_options){"x86_64"});
    writer_add_event(writer, &(struct writer_event){
                                 .config = PT_EVENT_CONFIG,
                                 .sample_type = SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU |
                                                SAMPLE_BRANCH_STACK | SAMPLE_REGS_INTR,
                                 .flags = ATTR_SAMPLE_ID_ALL | ATTR_AUX_OUTPUT,
                             });
    add_code(writer);
    add_trace(writer, settings, input);

    writer_string_feature(writer, FEATURE_CPUID,
                          settings & OLD_PROCESSOR ? "GenuineIntel,6,61,0" : "GenuineIntel,6,78,0");
    struct span recording = writer_finish(writer);
    int descriptor = file_open_scratch(NULL);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (!file_write(descriptor, path, recording.data, recording.size, NULL))
        abort();
    const char *letters = settings & BY_TIME ? "i9tyxwpoIed+o" : "i7ibg8l4xwpoIe";
    struct session_options options = {.trace.itrace = settings & QUICK ? "iqwp" : letters,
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
