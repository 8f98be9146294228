/* GNU objdump, run on raw bytes. One run decodes many instructions, which are remembered. */
#include "base/file.h"
#include "base/lines.h"
#include "base/table.h"
#include "disasm/backend.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONG_RUN = 32 << 10, SHORT_RUN = 256, REMEMBERED_LIMIT = 1 << 18 };

struct remembered {
    struct span bytes; /* with those after it: an instruction that is cut short reads otherwise */
    size_t length;
    bool starts_run;
    const char *text; /* "" if objdump could not decode it */
};

struct objdump {
    struct instruction_set set;
    char *program;
    struct arena arena;
    struct table remembered; /* by address */
    size_t remembered_count;
    uint64_t long_run_start;
    size_t long_run_size;
};

/* Runs the program from one descriptor to another. False, with errno 0, if it ran and failed. */
static bool run_program(const char *const *arguments, int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int cause =
        posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    while (!cause && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    errno = cause;
    return !cause && !status;
}

static bool run_objdump(const struct objdump *objdump, uint64_t address, int input, int output,
                        struct error *why)
{
    const struct instruction_set *set = &objdump->set;
    AUTO_FREE char *origin = memory_format("--adjust-vma=0x%" PRIx64, address);
    const char *arguments[] = {objdump->program,
                               "-Dzw",
                               "--no-show-raw-insn",
                               "--target=binary",
                               "--architecture",
                               set->arch->disassembly.objdump_machine,
                               set->big_endian ? "-EB" : "-EL",
                               origin,
                               "/dev/stdin",
                               set->is_thumb       ? "-Mforce-thumb"
                               : set->intel_syntax ? "-Mintel"
                                                   : NULL,
                               NULL};
    if (run_program(arguments, input, output))
        return true;
    return failure(why, "%s %s%s (Debian package binutils-multiarch)", objdump->program,
                   errno ? "cannot be run: " : "lacks it", errno ? strerror(errno) : "");
}

static struct file *list_instructions(const struct objdump *objdump, uint64_t address,
                                      struct span bytes, struct error *why)
{
    int input = file_open_scratch(why);
    int output = input < 0 ? -1 : file_open_scratch(why);
    struct file *listing = NULL;
    if (output >= 0 && file_write(input, "objdump's input", bytes.data, bytes.size, why) &&
        run_objdump(objdump, address, input, output, why))
        listing = file_load_descriptor(output, "objdump's output", why);
    if (output >= 0)
        close(output);
    if (input >= 0)
        close(input);
    return listing;
}

static bool is_decoded(const char *text)
{
    static const char *const signs[] = {"(bad)", "UNDEFINED", "undefined", "out of bounds",
                                        "unknown"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strstr(text, signs[i]))
            return false;
    }
    return *text != '.' && !starts_with(text, "0x");
}

static void remember(struct objdump *objdump, uint64_t address, struct span run, size_t offset,
                     size_t end, struct span text)
{
    struct remembered *entry = ARENA_NEW(&objdump->arena, struct remembered);
    entry->length = MIN(end - offset, (size_t)INSTRUCTION_SIZE_LIMIT);
    entry->bytes =
        (struct span){run.data + offset, MIN(run.size - offset, (size_t)INSTRUCTION_SIZE_LIMIT)};
    entry->starts_run = !offset;
    entry->text = arena_copy(&objdump->arena, text.data, text.size);
    if (!is_decoded(entry->text))
        entry->text = "";
    /* The cut end of a short run must not displace what a longer one found. */
    if (!offset || entry->bytes.size == INSTRUCTION_SIZE_LIMIT ||
        !table_get(&objdump->remembered, address + offset))
        table_put(&objdump->remembered, address + offset, entry);
    objdump->remembered_count++;
}

/* Lines are "ADDRESS: TEXT"; an instruction ends where the next begins. */
static void remember_listing(struct objdump *objdump, uint64_t address, struct span run,
                             struct span listing)
{
    struct lines lines = lines_of(listing);
    struct span text = span_of_string("");
    size_t offset = 0;
    for (struct span line; lines_next(&lines, &line);) {
        struct span label = take_field(&line);
        uint64_t listed;
        if (label.size < 2 || label.data[--label.size] != ':' || !parse_hex(label, &listed))
            continue;
        size_t next = (uint32_t)(listed - address);
        if (next < offset || next >= run.size)
            continue;
        if (next > offset)
            remember(objdump, address, run, offset, next, text);
        offset = next;
        text = line;
    }
    remember(objdump, address, run, offset, run.size, text);
}

static void forget(struct objdump *objdump)
{
    table_free(&objdump->remembered);
    arena_free(&objdump->arena);
    objdump->remembered_count = objdump->long_run_size = 0;
}

static const struct remembered *recall(const struct objdump *objdump, const struct code *code)
{
    const struct remembered *entry = table_get(&objdump->remembered, code->address);
    size_t visible = MIN(code->bytes.size, (size_t)INSTRUCTION_SIZE_LIMIT);
    if (!entry || entry->bytes.size != visible ||
        memcmp(entry->bytes.data, code->bytes.data, visible) != 0)
        return NULL;
    bool may_be_conditional = code->is_thumb && !code->continues && !entry->starts_run;
    return may_be_conditional ? NULL : entry;
}

static void decode_run(struct objdump *objdump, const struct code *code)
{
    if (objdump->remembered_count > REMEMBERED_LIMIT)
        forget(objdump);
    /* Where a run has only fallen out of step, as after data, it soon falls in again. */
    bool was_covered = code->address - objdump->long_run_start < objdump->long_run_size;
    struct span run = {.size = MIN(code->bytes.size, (size_t)(was_covered ? SHORT_RUN : LONG_RUN))};
    run.data = arena_copy(&objdump->arena, code->bytes.data, run.size);
    if (!was_covered) {
        objdump->long_run_start = code->address;
        objdump->long_run_size = run.size;
    }
    struct file *listing = list_instructions(objdump, code->address, run, NULL);
    if (listing)
        remember_listing(objdump, code->address, run, listing->bytes);
    file_close(listing);
}

static size_t objdump_decode(void *decoder, const struct code *code, struct text *text)
{
    struct objdump *objdump = decoder;
    if (!recall(objdump, code))
        decode_run(objdump, code);
    const struct remembered *entry = recall(objdump, code);
    if (!entry)
        return 0;
    text_add(text, entry->text);
    return entry->length;
}

static void objdump_close(void *decoder)
{
    struct objdump *objdump = decoder;
    forget(objdump);
    free(objdump->program);
    free(objdump);
}

/* Takes over `program`, and tries it on a few bytes. */
static bool try_program(struct objdump *objdump, char *program, struct error *why)
{
    static const uint8_t zeros[8];
    free(objdump->program);
    objdump->program = program;
    struct file *listing = list_instructions(objdump, 0, (struct span){zeros, sizeof zeros}, why);
    bool ran = listing;
    bool listed = ran && listing->bytes.size;
    file_close(listing);
    return listed || (ran && failure(why, "%s printed nothing; is it GNU objdump?", program));
}

static bool find_program(struct objdump *objdump, const char *chosen, struct error *why)
{
    const char *triplet = objdump->set.arch->disassembly.gnu_triplet;
    if (chosen)
        return try_program(objdump, memory_string(chosen), why);
    return try_program(objdump, memory_format("%s-objdump", triplet), why) ||
           try_program(objdump, memory_string("objdump"), why);
}

static void *objdump_open(const struct instruction_set *set,
                          const struct disassembler_options *options, struct error *why)
{
    struct objdump *objdump = NEW(struct objdump);
    objdump->set = *set;
    if (find_program(objdump, options->objdump, why))
        return objdump;
    objdump_close(objdump);
    return NULL;
}

const struct backend objdump_backend = {"objdump", objdump_open, objdump_decode, objdump_close};
