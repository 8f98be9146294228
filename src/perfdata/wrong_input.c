#include "perfdata/wrong_input.h"

#include "base/lines.h"
#include "base/text.h"

struct signature {
    size_t offset;
    const char *bytes;
    const char *kind;
    const char *unpacker; /* a command that writes the contents to standard output, or */
    const char *advice;
};

static const struct signature signatures[] = {
    {0, "\x1f\x8b", "gzip", "gzip -dc"},
    {0, "\3757zXZ", "xz", "xz -dc"},
    {0, "\x28\xb5\x2f\xfd", "zstd", "zstd -dc"},
    {0, "BZh", "bzip2", "bzip2 -dc"},
    {0, "\x04\x22\x4d\x18", "lz4", "lz4 -dc"},
    {0, "\177ELF", "an ELF file", NULL,
     "give -i the perf.data that perf record wrote; programs are found through the recording"},
    {0, "PK\3\4", "a zip archive", NULL, "unpack it with unzip, and give -i the perf.data inside"},
    {257, "ustar", "a tar archive", NULL,
     "unpack it with tar xf, and give -i the perf.data inside; one from perf archive goes with "
     "--archive"},
    {0, "PAR1", "a Parquet table", NULL,
     "report, flamegraph, diff and query read it, by its path; other commands need the recording"},
    {0, "DTiJ", "a jitdump", NULL, "put it beside the recording, and give -i the perf.data"},
    {0, "JiTD", "a jitdump", NULL, "put it beside the recording, and give -i the perf.data"},
    {0, "\x17\x08\x44tracing", "a trace-cmd file", NULL, "read it with trace-cmd report"},
    {0, "SIMPLEPERF", "the output of simpleperf report-sample", NULL,
     "give -i the perf.data that simpleperf record wrote"},
};

static bool has_signature(struct span start, const struct signature *signature)
{
    struct reader reader = reader_at(start, signature->offset, false);
    return span_is(read_span(&reader, strlen(signature->bytes)), signature->bytes);
}

static bool refuse_compressed(const char *name, const struct signature *signature,
                              struct error *error)
{
    AUTO_TEXT struct text command = {0};
    text_format(&command, "%s ", signature->unpacker);
    text_add_shell_word(&command, same_string(name, "standard input") ? "FILE" : name);
    return failure(error,
                   "%s is compressed with %s; unpack it first, or pipe it in: %s | perfatlas "
                   "report -i - (%sa tarball from perf archive goes with --archive)",
                   name, signature->kind, text_string(&command),
                   same_string(signature->kind, "zstd")
                       ? "a bundle cannot be piped, so give it by its path, as in -i NAME.atlas; "
                       : "");
}

static bool is_text(struct span start)
{
    for (size_t i = 0; i < start.size; i++)
        if (start.data[i] < '\t')
            return false;
    return true;
}

/* A line of perf script has a field such as "1234.567890:". */
static bool has_sample_time(struct span start)
{
    struct lines lines = lines_of(start);
    for (struct span line; lines_next(&lines, &line);) {
        for (struct span field; (field = take_field(&line)).size;) {
            uint64_t time;
            if (field.data[--field.size] == ':' && memchr(field.data, '.', field.size) &&
                parse_time(field, &time))
                return true;
        }
    }
    return false;
}

bool refuse_wrong_input(const char *name, struct span start, struct error *error)
{
    if (!start.size)
        return failure(error, "%s is empty; check that perf record ran, and record again", name);
    if (start.size < strlen("PERFILE2") && (!memcmp(start.data, "PERFILE2", start.size) ||
                                            !memcmp(start.data, "2ELIFREP", start.size)))
        return failure(error,
                       "%s is cut short at offset %zu, inside its header; copy or record it again",
                       name, start.size);
    for (const struct signature *it = signatures; it < signatures + COUNT_OF(signatures); it++) {
        if (!has_signature(start, it))
            continue;
        if (it->unpacker)
            return refuse_compressed(name, it, error);
        return failure(error, "%s is %s, not a perf recording; %s", name, it->kind, it->advice);
    }
    if (!is_text(start))
        return failure(error,
                       "%s is not a perf recording: it does not start with PERFILE2; give -i the "
                       "file that perf record wrote",
                       name);
    if (has_sample_time(start))
        return failure(error,
                       "%s seems to be the text output of perf script, not a recording; give -i "
                       "the perf.data that it was made from",
                       name);
    return failure(
        error, "%s is text, not a perf recording; give -i the file that perf record wrote", name);
}
