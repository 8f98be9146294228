/*
 * mkspe OUT <SCRIPT: encodes sampled operations as Arm SPE records. The syntax is that of mkrec.
 *
 *   load, store  addr= phys_addr= source=
 *   branch       to= kind=conditional,indirect,call,return,jump
 *   other
 *   default      any keys, for all that follow
 *   bytes        hex=      damage
 *
 * Each operation also takes pc= (at EL1 if bit 63 is set) events=l1d,l1d_miss,... latency= tid=
 * previous= (a branch's target) time= (the counter, which then goes up by one) and count=1.
 */
#include "writer/script.h"

#include <stdio.h>

static const struct named_value event_names[] = {
    {"l1d", 1 << 2},      {"l1d_miss", 1 << 3},  {"tlb", 1 << 4},
    {"tlb_miss", 1 << 5}, {"not_taken", 1 << 6}, {"mispredicted", 1 << 7},
    {"llc", 1 << 8},      {"llc_miss", 1 << 9},  {"remote", 1 << 10},
    {"l2", 1 << 19},      {"l2_miss", 1 << 20},  {"modified", 1 << 21},
    {"recent", 1 << 22},  {"snooped", 1 << 23},  {0}};

static const struct named_value branch_kinds[] = {{"conditional", 1}, {"indirect", 2}, {"call", 8},
                                                  {"return", 16},     {"jump", 24},    {0}};

/* The header says how long the payload is. */
static void put_packet(struct text *out, uint8_t header, uint64_t payload)
{
    text_add_char(out, (char)header);
    for (int i = 0; i < 1 << (header >> 4 & 3); i++)
        text_add_char(out, (char)(payload >> 8 * i));
}

static void put_given(struct text *out, const struct statement *line, const char *key,
                      uint8_t header)
{
    if (has_key(line, key))
        put_packet(out, header, get_number(line, key, 0));
}

/* The top byte says: non-secure, at EL0 or EL1. */
static void put_code_address(struct text *out, const struct statement *line, const char *key,
                             uint8_t header)
{
    uint64_t address = get_number(line, key, 0), top = address >> 63 ? 0xa0 : 0x80;
    if (has_key(line, key))
        put_packet(out, header, (address << 8 >> 8) | top << 56);
}

static void put_record(struct text *out, const struct statement *line, uint64_t *time)
{
    enum { RETIRED = 2, ALIGNMENT = 16 };
    put_code_address(out, line, "pc", 0xb0);
    put_given(out, line, "tid", 0x64);
    if (same_string(line->verb, "branch"))
        put_packet(out, 0x4a, get_named(line, "kind", branch_kinds, 0));
    else if (same_string(line->verb, "other"))
        put_packet(out, 0x48, 0);
    else if (same_string(line->verb, "load") || same_string(line->verb, "store"))
        put_packet(out, 0x49, same_string(line->verb, "store"));
    else
        script_fail(line, "unknown verb");
    put_packet(out, 0x62, get_named(line, "events", event_names, 0) | RETIRED);
    put_packet(out, 0x99, 1); /* the cycles until it was issued */
    put_given(out, line, "latency", 0x98);
    put_code_address(out, line, "to", 0xb1);
    put_given(out, line, "addr", 0xb2);
    put_given(out, line, "phys_addr", 0xb3);
    put_code_address(out, line, "previous", 0xb4);
    put_given(out, line, "source", 0x43);
    text_repeat(out, 0, -(out->size + (*time ? 9 : 1)) % ALIGNMENT);
    if (*time)
        put_packet(out, 0x71, (*time)++);
    else
        text_add_char(out, 1);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: mkspe OUT <SCRIPT\n", stderr);
        return 2;
    }
    AUTO(arena_free) struct arena arena = {0};
    AUTO_TEXT struct text script = {0}, out = {0};
    for (int byte; (byte = getchar()) != EOF;)
        text_add_char(&script, (char)byte);
    statement_list lines = script_parse((struct span){(uint8_t *)script.data, script.size}, &arena);
    const struct statement *defaults = NULL;
    uint64_t time = 0;
    array_each (line, &lines) {
        if (same_string(line->verb, "default")) {
            defaults = line;
            continue;
        }
        time = get_number(line, "time", time);
        line->defaults = defaults;
        struct span bytes = get_hex(line, "hex");
        text_add_bytes(&out, bytes.data, bytes.size);
        for (uint64_t i = get_number(line, "count", 1); !bytes.size && i; i--)
            put_record(&out, line, &time);
        script_check_keys(line);
    }
    array_free(&lines);
    FILE *file = fopen(argv[1], "we");
    return !file || fwrite(out.data, 1, out.size, file) != out.size || fclose(file);
}
