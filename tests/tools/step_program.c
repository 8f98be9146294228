/*
 * step_program ARCH PROGRAM: runs PROGRAM under qemu-ARCH one instruction at a time, and prints the
 * registers and stack at each as a `sample` line for mkrec. It speaks GDB's remote protocol to QEMU
 * over a socket in the current folder.
 */
#include "base/array.h"
#include "base/lines.h"
#include "base/text.h"

#include <err.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEP_LIMIT = 5000, READ_SIZE = 1024, STACK_MARGIN = 192, GDB_SIGTRAP = 5 };

/* Consecutive registers: perf's index of the first, and its offset in the `g` packet. */
struct register_run {
    unsigned index;
    unsigned offset;
    unsigned count;
};

static const struct target {
    const char *name;
    unsigned word_size;
    bool big_endian;
    unsigned pc;
    unsigned stack_pointer;
    struct register_run runs[7];
} targets[] = {
    {"x86_64", 8, false, 8, 7, {{0, 0, 8}, {16, 64, 8}, {8, 128, 1}}},
    {"i386",
     4,
     false,
     8,
     7,
     {{0, 0, 1}, {2, 4, 2}, {1, 12, 1}, {7, 16, 1}, {6, 20, 1}, {4, 24, 2}, {8, 32, 1}}},
    {"aarch64", 8, false, 32, 31, {{0, 0, 33}}},
    {"arm", 4, false, 15, 13, {{0, 0, 16}}},
    {"riscv64", 8, false, 0, 2, {{1, 8, 31}, {0, 256, 1}}},
    {"ppc64le", 8, false, 32, 1, {{0, 0, 32}, {32, 256, 1}, {36, 276, 1}}},
    {"ppc64", 8, true, 32, 1, {{0, 0, 32}, {32, 256, 1}, {36, 276, 1}}},
    {"s390x", 8, true, 33, 15, {{33, 8, 1}, {0, 16, 16}}},
};

struct debugger {
    const struct target *target;
    FILE *stream;
    struct text reply;
    uint64_t stack_top;
};

static FILE *connect_to(const char *path)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
    for (int tries = 0; connect(descriptor, (struct sockaddr *)&address, sizeof address); tries++) {
        if (tries == 3000)
            err(1, "QEMU does not listen at %s", path);
        usleep(10000);
    }
    unlink(path);
    return memory_check(fdopen(descriptor, "r"));
}

/* The reply, which is empty once QEMU has gone. */
static const char *ask(struct debugger *debugger, const char *request)
{
    uint8_t sum = 0;
    for (const char *at = request; *at; at++)
        sum += (uint8_t)*at;
    dprintf(fileno(debugger->stream), "$%s#%02x", request, sum);
    int byte;
    while ((byte = getc(debugger->stream)) != EOF && byte != '$')
        continue;
    debugger->reply.size = 0;
    while ((byte = getc(debugger->stream)) != EOF && byte != '#')
        text_add_char(&debugger->reply, (char)byte);
    send(fileno(debugger->stream), "+", 1, MSG_NOSIGNAL);
    return text_string(&debugger->reply);
}

static uint64_t number_in(const struct text *hex, size_t position, size_t digits)
{
    uint64_t value;
    if (position + digits > hex->size ||
        !parse_hex((struct span){(const uint8_t *)hex->data + position, digits}, &value))
        errx(1, "QEMU's reply is not understood");
    return value;
}

static void print_sample(struct debugger *debugger)
{
    const struct target *target = debugger->target;
    unsigned size = target->word_size;
    uint64_t values[64] = {0};
    ask(debugger, "g");
    printf("sample abi=%u regs", size * 8);
    char separator = '=';
    for (size_t i = 0; i < COUNT_OF(target->runs); i++) {
        const struct register_run *run = &target->runs[i];
        for (unsigned n = 0; n < run->count; n++, separator = ',') {
            uint64_t value = number_in(&debugger->reply, 2 * (run->offset + n * size), 2 * size);
            value = target->big_endian ? value : __builtin_bswap64(value) >> (64 - 8 * size);
            values[run->index + n] = value;
            printf("%c%u:0x%" PRIx64, separator, run->index + n, value);
        }
    }
    uint64_t address = values[target->stack_pointer];
    if (!debugger->stack_top)
        debugger->stack_top = address + STACK_MARGIN;
    printf(" ip=0x%" PRIx64 " chain= stack=hex:", values[target->pc]);
    for (; address < debugger->stack_top; address += READ_SIZE) {
        AUTO_FREE char *request = memory_format("m%" PRIx64 ",%" PRIx64, address,
                                                MIN(READ_SIZE, debugger->stack_top - address));
        fputs(ask(debugger, request), stdout);
    }
    putchar('\n');
}

static void step_to_the_end(struct debugger *debugger)
{
    /* Without this, QEMU uses a layout of registers that it gets wrong for ppc64. */
    ask(debugger, "qXfer:features:read:target.xml:0,400");
    ask(debugger, "?");
    for (int steps = 0; debugger->reply.data[0] == 'T'; steps++) {
        if (steps == STEP_LIMIT)
            errx(1, "the program does not end");
        char request[16] = "s";
        unsigned signal = (unsigned)number_in(&debugger->reply, 1, 2);
        if (signal != GDB_SIGTRAP)
            snprintf(request, sizeof request, "vCont;S%02x", signal);
        print_sample(debugger);
        ask(debugger, request);
    }
}

int main(int count, char **arguments)
{
    struct debugger debugger = {0};
    for (size_t i = 0; count == 3 && i < COUNT_OF(targets); i++)
        if (same_string(targets[i].name, arguments[1]))
            debugger.target = &targets[i];
    if (!debugger.target)
        errx(2, "usage: step_program ARCH PROGRAM");

    AUTO_FREE char *qemu = memory_format("qemu-%s", arguments[1]);
    char *command[] = {qemu, "-g", "debugger.socket", arguments[2], NULL};
    /* Fills the stack above the first frame, and spares arm64 the large signal frames of SVE. */
    AUTO_FREE char *padding = memory_format("PADDING=%*s", STACK_MARGIN, "");
    char *environment[] = {
        padding, same_string(arguments[1], "aarch64") ? "QEMU_CPU=max,sve=off,sme=off" : NULL,
        NULL};
    pid_t child;
    if (posix_spawnp(&child, qemu, NULL, NULL, command, environment))
        errx(1, "cannot run %s", qemu);
    debugger.stream = connect_to(command[2]);
    step_to_the_end(&debugger);
    fclose(debugger.stream);
    text_free(&debugger.reply);
    int status;
    if (waitpid(child, &status, 0) < 0 || status)
        errx(1, "the program failed");
    return 0;
}
