/*
 * mketm OUT <SCRIPT: encodes what processors did as CoreSight trace. The syntax is that of mkrec.
 *
 *   source     id=0x10 (0: raw trace, without frames) protocol=etmv4|ete|etmv3|ptm
 *              threads=context_id|vmid|none: the source of what follows. Its first mention, which
 *              alone needs the last two keys, also synchronises it.
 *   start      PLACE                tracing starts, or starts again
 *   taken      count=1              so many instructions ran, up to a direct branch
 *   skipped    count=1              the same, but the branch was not taken
 *   jump       count=1 PLACE        the same, up to an indirect branch
 *   eret       count=1 PLACE        the same, up to a return from an exception
 *   exception  count=1 number= resume=ADDRESS PLACE
 *   time       value=               a timestamp
 *   overflow, sync, barrier
 *   bytes      hex=                 damage
 *
 * A PLACE is to=ADDRESS, with whichever of set=a64|a32|t32, level= and tid= have changed.
 */
#include "base/file.h"
#include "writer/etm.h"
#include "writer/script.h"

#include <stdio.h>

enum { ID_COUNT = 0x80 };

struct compiler {
    struct etm_encoder sources[ID_COUNT];
    bool mentioned[ID_COUNT];
    uint8_t id;
    struct etm_formatter formatter;
};

static struct etm_place place_of(const struct etm_encoder *encoder, const struct statement *line)
{
    static const struct named_value sets[] = {
        {"a64", ETM_A64}, {"a32", ETM_A32}, {"t32", ETM_T32}, {NULL}};
    return (struct etm_place){
        .address = get_number(line, "to", 0),
        .set = (enum etm_set)get_named(line, "set", sets, encoder->place.set),
        .level = (uint8_t)get_number(line, "level", encoder->place.level),
        .tid = (uint32_t)get_number(line, "tid", encoder->place.tid),
    };
}

static void flush_source(struct compiler *compiler)
{
    struct etm_encoder *encoder = &compiler->sources[compiler->id];
    if (compiler->id)
        etm_format(&compiler->formatter, compiler->id, etm_bytes(encoder));
    else
        put_span(&compiler->formatter.frames, etm_bytes(encoder));
    encoder->bytes.text.size = 0;
}

static void select_source(struct compiler *compiler, const struct statement *line)
{
    static const struct named_value protocols[] = {
        {"etmv4", ETM_V4}, {"ete", ETM_ETE}, {"etmv3", ETM_V3}, {"ptm", ETM_PTM}, {NULL}};
    static const struct named_value fields[] = {
        {"context_id", ETM_CONTEXT_ID}, {"vmid", ETM_VMID}, {"none", ETM_NO_THREAD}, {NULL}};

    flush_source(compiler);
    compiler->id = get_number(line, "id", 0x10) % ID_COUNT;
    struct etm_encoder *encoder = &compiler->sources[compiler->id];
    if (compiler->mentioned[compiler->id])
        return;
    compiler->mentioned[compiler->id] = true;
    encoder->variant = (enum etm_variant)get_named(line, "protocol", protocols, ETM_V4);
    encoder->thread_field = (enum etm_thread_field)get_named(line, "threads", fields, 0);
    encoder->place.tid = 100;
    etm_sync(encoder);
}

static bool compile_flow(struct etm_encoder *encoder, const struct statement *line)
{
    const char *verb = line->verb;
    unsigned count = (unsigned)get_number(line, "count", 1);
    if (same_string(verb, "taken") || same_string(verb, "skipped"))
        etm_branch(encoder, count, same_string(verb, "taken"));
    else if (same_string(verb, "jump"))
        etm_indirect_branch(encoder, count, place_of(encoder, line));
    else if (same_string(verb, "eret"))
        etm_exception_return(encoder, count, place_of(encoder, line));
    else if (same_string(verb, "exception"))
        etm_exception(encoder, count, (unsigned)get_number(line, "number", 0),
                      get_number(line, "resume", 0), place_of(encoder, line));
    else
        return false;
    return true;
}

static void compile(struct compiler *compiler, const struct statement *line)
{
    struct etm_encoder *encoder = &compiler->sources[compiler->id];
    const char *verb = line->verb;
    if (same_string(verb, "source")) {
        select_source(compiler, line);
    } else if (same_string(verb, "start")) {
        etm_start(encoder, place_of(encoder, line));
    } else if (same_string(verb, "time")) {
        etm_timestamp(encoder, get_number(line, "value", 0));
    } else if (same_string(verb, "overflow")) {
        etm_overflow(encoder);
    } else if (same_string(verb, "sync")) {
        etm_sync(encoder);
    } else if (same_string(verb, "barrier")) {
        flush_source(compiler);
        etm_format_barrier(&compiler->formatter);
    } else if (same_string(verb, "bytes")) {
        etm_bytes(encoder);
        put_span(&encoder->bytes, get_hex(line, "hex"));
    } else if (!compile_flow(encoder, line)) {
        script_fail(line, "unknown verb");
    }
    script_check_keys(line);
}

int main(int count, char **arguments)
{
    FILE *out = count == 2 ? fopen(arguments[1], "wb") : NULL;
    if (!out) {
        fputs("usage: mketm OUT <SCRIPT\n", stderr);
        return 2;
    }
    AUTO_TEXT struct text script = {0};
    for (size_t size; (size = fread(text_room(&script, BUFSIZ), 1, BUFSIZ, stdin));)
        script.size += size;

    AUTO(arena_free) struct arena arena = {0};
    AUTO_FREE struct compiler *compiler = NEW(struct compiler);
    statement_list lines =
        script_parse((struct span){(const uint8_t *)script.data, script.size}, &arena);
    array_each (line, &lines)
        compile(compiler, line);
    flush_source(compiler);
    etm_format_finish(&compiler->formatter);

    struct span bytes = fields_span(&compiler->formatter.frames);
    bool written = fwrite(bytes.data, 1, bytes.size, out) == bytes.size;
    for (size_t id = 0; id < ID_COUNT; id++)
        fields_free(&compiler->sources[id].bytes);
    fields_free(&compiler->formatter.frames);
    array_free(&lines);
    return fclose(out) || !written;
}
