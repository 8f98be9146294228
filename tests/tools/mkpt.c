/*
 * mkpt LISTING [KEY=NUMBER...] <LOG >TRACE: writes what Intel PT would for a log of instructions.
 * LISTING is the output of `objdump -d -w`; code that is not in it runs with tracing off, and so
 * does a system call that comes straight back. Address 0, or the end of the log, interrupts the
 * last instruction unless that is a far branch.
 *
 *   psb=4096       bytes between PSBs          compress=1   of returns
 *   tsc=1          its value at the start      mtc=0 cyc=0  whether there are such packets
 *   bits=64        or 32                       defer=0      hold TIPs back until a TNT is full
 *   interrupts=0   one every N instructions    repeat=1     how often the log runs
 *
 * An instruction takes one cycle, which is 2 ticks of the TSC (a ratio of 10 to a nominal 20). The
 * crystal clock ticks once in 16, and an MTC comes every 32 of those (mtc_period=5).
 *
 * A line of the log is the hexadecimal address of an instruction, or happens before the last one
 * named has run:
 *   interrupt     it does not run, and control goes to the next address
 *   overflow      it runs unseen, with all else up to the next address
 *   fup           a FUP with its address
 *   psb           a PSB+
 *   bits N        from the next address on, which a far branch must reach
 *   tsc N         the clock jumps to N, and a TSC packet says so
 *   hex BYTES     any other packet
 */
#include "base/array.h"
#include "base/lines.h"
#include "base/table.h"
#include "writer/fields.h"

#include <ctype.h>
#include <stdio.h>

enum kind { PLAIN, JUMP, CALL, CONDITIONAL, RETURN, INDIRECT_JUMP, INDIRECT_CALL, FAR };
enum { TIP = 0x0d, TIP_ENABLE = 0x11, TIP_DISABLE = 0x01, FUP = 0x1d };
enum { TICKS_PER_CYCLE = 2, TICKS_PER_CRYSTAL = 16, MTC_SHIFT = 5, RATIO = 10 };
enum { STACK_SIZE = 64, TNT_BITS = 6, DEFERRED_LIMIT = 4 };

struct listed {
    uint64_t address;
    uint64_t next;
    enum kind kind;
};

static struct options {
    uint64_t psb, compress, tsc, mtc, cyc, bits, defer, interrupts, repeat;
} options = {.psb = 4096, .compress = 1, .tsc = 1, .bits = 64, .repeat = 1};

struct encoder {
    struct table listing;
    struct fields out;
    size_t last_psb;
    const struct listed *current; /* NULL while tracing is off */
    enum { RUNS, INTERRUPTED, OVERFLOWED } fate;
    uint64_t last_ip;
    unsigned bits, bit_count;
    uint64_t deferred[DEFERRED_LIMIT];
    size_t deferred_count;
    uint64_t stack[STACK_SIZE];
    unsigned top, depth;
    uint64_t now, last_cyc, last_mtc, executed;
    uint64_t announced_bits;
};

static _Noreturn void fail(const char *what, const char *text)
{
    fprintf(stderr, "mkpt: %s: %s\n", what, text);
    exit(1);
}

static enum kind kind_of(char *text)
{
    char *name;
    do
        name = strsep(&text, " \n");
    while (text && (!*name || strstr("bnd notrack repz addr32 data16 ds cs", name)));
    bool is_indirect = text && text[strspn(text, " ")] == '*';
    if (starts_with(name, "call"))
        return is_indirect ? INDIRECT_CALL : CALL;
    if (starts_with(name, "jmp"))
        return is_indirect ? INDIRECT_JUMP : JUMP;
    if (starts_with(name, "ret"))
        return RETURN;
    if (*name == 'j' || starts_with(name, "loop"))
        return CONDITIONAL;
    static const char *const far[] = {"sys", "int", "iret", "lret", "lcall", "ljmp"};
    for (size_t i = 0; i < COUNT_OF(far); i++)
        if (starts_with(name, far[i]))
            return FAR;
    return PLAIN;
}

static void read_listing(struct encoder *encoder, const char *path, struct arena *arena)
{
    FILE *file = fopen(path, "re");
    if (!file)
        fail("cannot open", path);
    for (char line[1024]; fgets(line, sizeof line, file);) {
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        char *text = starts_with(rest, ":\t") ? strchr(rest + 2, '\t') : NULL;
        if (!text)
            continue;
        size_t digits = 0;
        for (; rest < text; rest++)
            digits += !!isxdigit((unsigned char)*rest);
        struct listed *listed = ARENA_NEW(arena, struct listed);
        *listed = (struct listed){address, address + digits / 2, kind_of(text + 1)};
        table_put(&encoder->listing, address, listed);
    }
    fclose(file);
}

static void put_low(struct encoder *encoder, uint64_t value, size_t size)
{
    for (; size; size--, value >>= 8)
        put_u8(&encoder->out, (uint8_t)value);
}

/* An address of 0 is left out. */
static void put_address(struct encoder *encoder, unsigned opcode, uint64_t address)
{
    static const size_t sizes[] = {0, 2, 4, 6};
    uint64_t change = address ^ encoder->last_ip;
    unsigned form = !address ? 0 : change >> 32 ? 3 : change >> 16 ? 2 : 1;
    put_low(encoder, opcode | form << 5, 1);
    put_low(encoder, address, sizes[form]);
    encoder->last_ip = address ? address : encoder->last_ip;
}

static void put_cycles(struct encoder *encoder, uint64_t until)
{
    uint64_t cycles = (until - encoder->last_cyc) / TICKS_PER_CYCLE;
    if (!options.cyc || !cycles)
        return;
    encoder->last_cyc += cycles * TICKS_PER_CYCLE;
    put_low(encoder, (cycles & 31) << 3 | (cycles > 31 ? 7 : 3), 1);
    for (cycles >>= 5; cycles; cycles >>= 7)
        put_low(encoder, (cycles & 127) << 1 | (cycles > 127), 1);
}

static void flush(struct encoder *encoder)
{
    if (encoder->bit_count)
        put_low(encoder, (1U << encoder->bit_count | encoder->bits) << 1, 1);
    encoder->bits = encoder->bit_count = 0;
    for (size_t i = 0; i < encoder->deferred_count; i++)
        put_address(encoder, TIP, encoder->deferred[i]);
    encoder->deferred_count = 0;
}

static void put_bit(struct encoder *encoder, bool taken)
{
    if (!encoder->bit_count)
        put_cycles(encoder, encoder->now);
    encoder->bits = encoder->bits << 1 | taken;
    if (++encoder->bit_count == TNT_BITS)
        flush(encoder);
}

static void put_mode(struct encoder *encoder)
{
    put_low(encoder, options.bits == 64 ? 0x0199 : 0x0299, 2);
    encoder->announced_bits = options.bits;
}

static void put_flow(struct encoder *encoder, unsigned opcode, uint64_t address)
{
    flush(encoder);
    if (encoder->announced_bits != options.bits && (opcode == TIP || opcode == TIP_ENABLE))
        put_mode(encoder);
    put_cycles(encoder, encoder->now);
    put_address(encoder, opcode, address);
}

static void put_time(struct encoder *encoder)
{
    if (!options.tsc)
        return;
    put_low(encoder, 0x19 | encoder->now << 8, 8);
    encoder->last_mtc = encoder->now / TICKS_PER_CRYSTAL >> MTC_SHIFT;
    if (options.mtc) {
        put_low(encoder, 0x7302 | (encoder->now / TICKS_PER_CRYSTAL & 0xffff) << 16, 5);
        put_low(encoder, encoder->now % TICKS_PER_CRYSTAL, 2);
    }
}

static void put_psb(struct encoder *encoder)
{
    flush(encoder);
    encoder->last_psb = fields_span(&encoder->out).size;
    encoder->last_ip = encoder->depth = 0;
    for (int i = 0; i < 8; i++)
        put_low(encoder, 0x8202, 2);
    put_cycles(encoder, encoder->now);
    put_time(encoder);
    put_low(encoder, 0x0302 | RATIO << 16, 4);
    put_mode(encoder);
    if (encoder->current)
        put_address(encoder, FUP, encoder->current->address);
    put_low(encoder, 0x2302, 2);
}

static void tick(struct encoder *encoder)
{
    encoder->now += TICKS_PER_CYCLE;
    uint64_t mtc = encoder->now / TICKS_PER_CRYSTAL >> MTC_SHIFT;
    if (!options.mtc || mtc == encoder->last_mtc)
        return;
    flush(encoder);
    put_cycles(encoder, encoder->now);
    put_low(encoder, 0x59 | mtc << 8, 2);
    encoder->last_mtc = mtc;
}

/* Runs the current instruction, which leads to `target`. False if tracing is off afterwards. */
static bool put_instruction(struct encoder *encoder, uint64_t target, bool is_listed)
{
    const struct listed *current = encoder->current;
    uint64_t expected = 0;
    tick(encoder);
    if ((current->kind == CALL && target != current->next) || current->kind == INDIRECT_CALL) {
        encoder->stack[encoder->top++ % STACK_SIZE] = current->next;
        encoder->depth += encoder->depth < STACK_SIZE;
    } else if (current->kind == RETURN && encoder->depth) {
        expected = encoder->stack[--encoder->top % STACK_SIZE];
        encoder->depth--;
    }
    bool is_system_call = current->kind == FAR && target == current->next;
    if (!is_listed || is_system_call) {
        if (current->kind == PLAIN)
            put_flow(encoder, FUP, current->next);
        put_flow(encoder, TIP_DISABLE, current->kind == FAR || current->kind == PLAIN ? 0 : target);
        return false;
    }
    bool may_wait = current->kind == INDIRECT_JUMP || current->kind == INDIRECT_CALL;
    if (current->kind == CONDITIONAL)
        put_bit(encoder, target != current->next);
    else if (current->kind == RETURN && options.compress && target == expected)
        put_bit(encoder, true);
    else if (may_wait && options.defer && encoder->bit_count &&
             encoder->deferred_count < DEFERRED_LIMIT)
        encoder->deferred[encoder->deferred_count++] = target;
    else if (current->kind >= RETURN)
        put_flow(encoder, TIP, target);
    return true;
}

static void arrive(struct encoder *encoder, uint64_t address)
{
    const struct listed *listed = table_get(&encoder->listing, address);
    /* A log has a repeated string instruction once for each round. */
    if (listed && listed == encoder->current && listed->kind == PLAIN && encoder->fate == RUNS)
        return;
    bool is_on = encoder->current;
    if (is_on && !address && encoder->current->kind != FAR && encoder->fate == RUNS) {
        put_flow(encoder, FUP, encoder->current->address);
        encoder->fate = INTERRUPTED;
    }
    if (encoder->fate == INTERRUPTED)
        put_flow(encoder, listed ? TIP : TIP_DISABLE, listed ? address : 0);
    else if (encoder->fate == OVERFLOWED)
        put_flow(encoder, FUP, address);
    else if (is_on)
        is_on = put_instruction(encoder, address, listed);
    encoder->fate = RUNS;
    encoder->current = listed;
    if (!listed)
        return;
    if (is_on && options.interrupts && !(++encoder->executed % options.interrupts)) {
        put_flow(encoder, FUP, address);
        put_flow(encoder, TIP_DISABLE, 0);
        is_on = false;
    }
    if (!is_on)
        put_flow(encoder, TIP_ENABLE, address);
    if (fields_span(&encoder->out).size - encoder->last_psb >= options.psb)
        put_psb(encoder);
}

static void obey(struct encoder *encoder, char *line)
{
    char *verb = strsep(&line, " \n");
    flush(encoder);
    if ((same_string(verb, "interrupt") || same_string(verb, "fup")) && encoder->current) {
        put_flow(encoder, FUP, encoder->current->address);
        encoder->fate = *verb == 'i' ? INTERRUPTED : RUNS;
    } else if (same_string(verb, "overflow")) {
        put_low(encoder, 0xf302, 2);
        encoder->depth = 0;
        encoder->last_ip = UINT64_C(1) << 50;
        encoder->fate = OVERFLOWED;
    } else if (same_string(verb, "psb")) {
        put_psb(encoder);
    } else if (line && same_string(verb, "bits")) {
        options.bits = strtoull(line, NULL, 0);
    } else if (line && same_string(verb, "tsc")) {
        encoder->now = encoder->last_cyc = strtoull(line, NULL, 0);
        put_time(encoder);
    } else if (line && same_string(verb, "hex")) {
        for (; *(line += strspn(line, " \n")) && line[1]; line += 2)
            put_low(encoder, strtoul((char[]){line[0], line[1], 0}, NULL, 16), 1);
    } else {
        fail("cannot do", verb);
    }
}

static void set_option(char *word)
{
    static const char *const names[] = {"psb",  "compress", "tsc",        "mtc",   "cyc",
                                        "bits", "defer",    "interrupts", "repeat"};
    uint64_t *values[] = {&options.psb,   &options.compress,   &options.tsc,
                          &options.mtc,   &options.cyc,        &options.bits,
                          &options.defer, &options.interrupts, &options.repeat};
    const char *name = strsep(&word, "=");
    for (size_t i = 0; word && i < COUNT_OF(names); i++) {
        if (same_string(name, names[i])) {
            *values[i] = strtoull(word, NULL, 0);
            return;
        }
    }
    fail("unknown option", name);
}

int main(int count, char **words)
{
    if (count < 2)
        fail("usage", "mkpt LISTING [KEY=NUMBER...] <LOG >TRACE");
    for (int i = 2; i < count; i++)
        set_option(words[i]);
    AUTO(arena_free) struct arena arena = {0};
    struct encoder encoder = {.now = options.tsc, .last_cyc = options.tsc};
    read_listing(&encoder, words[1], &arena);
    put_psb(&encoder);
    ARRAY(uint64_t) log = {0};
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        char *end;
        uint64_t address = strtoull(line, &end, 16);
        if (*end && *end != '\n') {
            obey(&encoder, line);
            continue;
        }
        arrive(&encoder, address);
        if (options.repeat > 1)
            array_push(&log, address);
    }
    arrive(&encoder, 0);
    for (uint64_t round = 1; round < options.repeat; round++) {
        array_each (address, &log)
            arrive(&encoder, *address);
        arrive(&encoder, 0);
    }
    struct span trace = fields_span(&encoder.out);
    bool written = fwrite(trace.data, 1, trace.size, stdout) == trace.size && !fflush(stdout);
    array_free(&log);
    table_free(&encoder.listing);
    fields_free(&encoder.out);
    return !written;
}
