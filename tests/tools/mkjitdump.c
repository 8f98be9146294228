/*
 * mkjitdump [big] [cycles] <SCRIPT >DUMP: writes a jitdump for x86-64. Times are seconds, and the
 * other numbers are hexadecimal but for LINE.
 *     load TIME ADDRESS HEXBYTES NAME
 *     move TIME FROM TO SIZE
 *     lines TIME ADDRESS [ADDRESS LINE FILE]...     a FILE of - repeats the one before
 *     unwind TIME HEXBYTES                          an .eh_frame, without its header
 */
#include "base/lines.h"
#include "base/text.h"
#include "image/relocation.h"

#include <elf.h>
#include <stdio.h>

enum { LOAD, MOVE, DEBUG_INFO, CLOSE, UNWINDING_INFO };
enum { PID = 100 };

struct output {
    struct text bytes;
    bool big_endian;
};

static void put(struct output *out, size_t size, uint64_t value)
{
    store_integer((uint8_t *)text_room(&out->bytes, size), size, value, out->big_endian);
    out->bytes.size += size;
}

static void put_at(struct output *out, size_t offset, size_t size, uint64_t value)
{
    store_integer((uint8_t *)out->bytes.data + offset, size, value, out->big_endian);
}

static void put_string(struct output *out, struct span text)
{
    text_add_bytes(&out->bytes, text.data, text.size);
    put(out, 1, 0);
}

static uint64_t number(bool (*parse)(struct span, uint64_t *), struct span field)
{
    uint64_t value;
    if (parse(field, &value))
        return value;
    fputs("mkjitdump: bad number\n", stderr);
    exit(2);
}

static void put_hex_bytes(struct output *out, struct span hex)
{
    for (struct reader digits = reader_of(hex, false); digits.left;)
        put(out, 1, number(parse_hex, read_span(&digits, 2)));
}

static void put_load(struct output *out, struct span line)
{
    uint64_t address = number(parse_hex, take_field(&line));
    struct span code = take_field(&line);
    put(out, 4, PID);
    put(out, 4, PID);
    put(out, 8, address);
    put(out, 8, address);
    put(out, 8, code.size / 2);
    put(out, 8, out->bytes.size);
    put_string(out, line);
    put_hex_bytes(out, code);
}

static void put_move(struct output *out, struct span line)
{
    put(out, 4, PID);
    put(out, 4, PID);
    put(out, 8, 0);
    for (int i = 0; i < 3; i++)
        put(out, 8, number(parse_hex, take_field(&line)));
    put(out, 8, 0);
}

static void put_lines(struct output *out, struct span line)
{
    put(out, 8, number(parse_hex, take_field(&line)));
    size_t count_offset = out->bytes.size;
    put(out, 8, 0);
    for (uint64_t count = 1; line.size; count++) {
        put(out, 8, number(parse_hex, take_field(&line)));
        put(out, 4, number(parse_decimal, take_field(&line)));
        put(out, 4, 0);
        struct span file = take_field(&line);
        put_string(out, span_is(file, "-") ? span_of_string("\xff") : file);
        put_at(out, count_offset, 8, count);
    }
}

static void put_unwind(struct output *out, struct span line)
{
    put(out, 8, line.size / 2);
    put(out, 8, 0);
    put(out, 8, 0);
    put_hex_bytes(out, line);
}

static void put_record(struct output *out, struct span line)
{
    static const struct {
        const char *verb;
        uint32_t type;
        void (*put_body)(struct output *out, struct span line);
    } kinds[] = {{"load", LOAD, put_load},
                 {"move", MOVE, put_move},
                 {"lines", DEBUG_INFO, put_lines},
                 {"unwind", UNWINDING_INFO, put_unwind}};
    struct span verb = take_field(&line);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!span_is(verb, kinds[i].verb))
            continue;
        size_t start = out->bytes.size;
        put(out, 4, kinds[i].type);
        put(out, 4, 0);
        put(out, 8, number(parse_time, take_field(&line)));
        kinds[i].put_body(out, line);
        put_at(out, start + 4, 4, out->bytes.size - start);
        return;
    }
    fputs("mkjitdump: bad verb\n", stderr);
    exit(2);
}

int main(int argc, char **argv)
{
    struct output out = {0};
    bool cycles = false;
    for (int i = 1; i < argc; i++) {
        out.big_endian |= same_string(argv[i], "big");
        cycles |= same_string(argv[i], "cycles");
    }
    const uint32_t header[] = {0x4a695444, 1, 40, EM_X86_64, 0, PID};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        put(&out, 4, header[i]);
    put(&out, 8, 0);
    put(&out, 8, cycles);

    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;)
        put_record(&out, span_trimmed(span_of_string(line)));
    bool written = fwrite(out.bytes.data, 1, out.bytes.size, stdout) == out.bytes.size;
    text_free(&out.bytes);
    return !written;
}
