/*
 * mkwalk OUT PROGRAM BRANCHES CPUS [list]: writes a long CoreSight recording of an arm64 program,
 * as `perf record -e cs_etm//u` would. On each CPU a thread walks through the code from its entry,
 * and decides each conditional branch by a repeatable dice roll. With `list`, it also prints each
 * branch taken, as "TID FROM => TO". PROGRAM is an absolute path, and makes no indirect calls.
 */
#include "base/lines.h"
#include "image/elf_image.h"
#include "writer/etm.h"
#include "writer/writer.h"

#include <inttypes.h>
#include <stdio.h>

enum { PID = 100, EVENT_TYPE = 8, FIRST_TRACE_ID = 0x10, CPU_LIMIT = 32, DEPTH_LIMIT = 256 };
enum { FRAGMENT_BRANCHES = 100000, SYNC_BRANCHES = 2500 };

struct walker {
    uint32_t cpu;
    uint64_t address;
    uint64_t random;
    uint64_t returns[DEPTH_LIMIT];
    size_t depth;
    uint64_t written; /* bytes of trace */
};

struct walk {
    struct elf_image *image;
    struct writer *writer;
    struct fields index;
    uint64_t time;
    bool list;
};

static struct etm_place place_of(const struct walker *walker)
{
    return (struct etm_place){.address = walker->address, .tid = PID + walker->cpu};
}

static uint64_t displaced(uint64_t address, uint32_t instruction, unsigned position, unsigned width)
{
    uint64_t field = instruction >> position & ((1U << width) - 1);
    uint64_t sign = UINT64_C(1) << (width - 1);
    return address + 4 * ((field ^ sign) - sign);
}

/* Takes an instruction, and returns whether it was a branch that was taken. */
static bool execute(struct walker *walker, uint32_t instruction, struct etm_encoder *encoder)
{
    uint64_t address = walker->address;
    walker->address += 4;
    if (instruction == 0xd65f03c0 && walker->depth) { /* ret */
        walker->address = walker->returns[--walker->depth];
        etm_indirect_branch(encoder, 1, place_of(walker));
        return true;
    }
    if ((instruction & 0x7c000000) == 0x14000000) { /* b, bl */
        if (instruction >> 31 && walker->depth < DEPTH_LIMIT)
            walker->returns[walker->depth++] = walker->address;
        walker->address = displaced(address, instruction, 0, 26);
        etm_branch(encoder, 1, true);
        return true;
    }
    bool tests_bit = (instruction & 0x7e000000) == 0x36000000;
    if (!tests_bit && (instruction & 0x7e000000) != 0x34000000 && instruction >> 24 != 0x54)
        return false;

    /* Loops go round four times on average. */
    uint64_t target = displaced(address, instruction, 5, tests_bit ? 14 : 19);
    walker->random = walker->random * 6364136223846793005U + 1442695040888963407U;
    bool taken = walker->random >> 62 >= (target <= address ? 1U : 2U);
    etm_branch(encoder, 1, taken);
    if (taken)
        walker->address = target;
    return taken;
}

static void take_branch(const struct walk *walk, struct walker *walker, struct etm_encoder *encoder)
{
    uint64_t source;
    uint32_t instruction;
    do {
        source = walker->address;
        struct reader code = reader_of(elf_image_bytes(walk->image, source), false);
        instruction = read_u32(&code);
        if (code.failed) {
            fprintf(stderr, "mkwalk: the walk left the code at %#" PRIx64 "\n", source);
            exit(1);
        }
    } while (!execute(walker, instruction, encoder));
    if (walk->list)
        printf("%u %" PRIx64 " => %" PRIx64 "\n", PID + walker->cpu, source, walker->address);
}

static void add_fragment(struct walk *walk, struct walker *walker, struct span bytes)
{
    struct writer_origin origin = {
        .pid = PID, .tid = (int32_t)(PID + walker->cpu), .cpu = walker->cpu, .time = ++walk->time};
    AUTO_FIELDS struct fields aux = {0};
    put_u64(&aux, walker->written);
    put_u64(&aux, bytes.size);
    put_u64(&aux, 0);
    writer_record(walk->writer, origin, RECORD_AUX, fields_span(&aux));

    AUTO_FIELDS struct fields header = {0};
    put_u64(&header, bytes.size);
    put_u64(&header, walker->written);
    put_u64(&header, walk->time);
    put_u32(&header, walker->cpu);
    put_u32(&header, PID);
    put_u64(&header, walker->cpu);
    put_u64(&walk->index, writer_offset(walk->writer));
    put_u64(&walk->index, 8 + header.text.size);
    writer_record(walk->writer, origin, RECORD_AUXTRACE, fields_span(&header));
    writer_payload(walk->writer, bytes);
    writer_round(walk->writer);
    walker->written += bytes.size;
}

static void walk_fragment(struct walk *walk, struct walker *walker, uint64_t branches)
{
    struct etm_encoder encoder = {0};
    etm_sync(&encoder);
    etm_start(&encoder, place_of(walker));
    for (uint64_t i = 1; i <= branches; i++) {
        take_branch(walk, walker, &encoder);
        if (i % SYNC_BRANCHES == 0)
            etm_sync(&encoder);
    }
    /* The target of the last branch shows only once something has run there. */
    struct walk quiet = {.image = walk->image};
    take_branch(&quiet, walker, &encoder);

    struct etm_formatter formatter = {0};
    etm_format(&formatter, (uint8_t)(FIRST_TRACE_ID + 2 * walker->cpu), etm_bytes(&encoder));
    etm_format_finish(&formatter);
    add_fragment(walk, walker, fields_span(&formatter.frames));
    fields_free(&formatter.frames);
    fields_free(&encoder.bytes);
}

static void add_metadata(struct writer *writer, uint32_t cpus)
{
    AUTO_FIELDS struct fields body = {0};
    uint64_t header[] = {AUXTRACE_CORESIGHT, 1, (uint64_t)EVENT_TYPE << 32 | cpus, 0};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        put_u64(&body, header[i]);
    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        /* An ETMv4.2 that traces context ids. */
        uint64_t unit[] = {
            0x4040404040404040, cpu,        7,          0x40, FIRST_TRACE_ID + 2 * cpu,
            0x28000ea1,         0x4100f421, 0x20001088, 0,    0xcc};
        for (size_t i = 0; i < COUNT_OF(unit); i++)
            put_u64(&body, unit[i]);
    }
    writer_record(writer, (struct writer_origin){0}, RECORD_AUXTRACE_INFO, fields_span(&body));
}

static void add_process(const struct walk *walk, const char *path, uint32_t cpus)
{
    struct writer_origin origin = {.pid = PID, .tid = PID, .misc = MODE_USER};
    size_t count;
    const struct elf_segment *segments = elf_image_segments(walk->image, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].executable)
            writer_mmap(walk->writer, origin,
                        &(struct writer_mmap){segments[i].address, segments[i].file_size,
                                              segments[i].offset, path});
    writer_build_id(walk->writer, MODE_USER, -1, &elf_image_facts(walk->image)->build_id, path);
    for (uint32_t cpu = 0; cpu < cpus; cpu++, origin.tid++)
        writer_comm(walk->writer, origin, base_name(path));
}

static void record_walks(struct walk *walk, const char *path, uint64_t branches, uint32_t cpus)
{
    uint64_t fields = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU | SAMPLE_IDENTIFIER;
    writer_add_event(walk->writer, &(struct writer_event){
                                       "cs_etm//u", EVENT_TYPE, .period = 1, .sample_type = fields,
                                       .flags = ATTR_SAMPLE_ID_ALL | ATTR_EXCLUDE_KERNEL |
                                                ATTR_EXCLUDE_HYPERVISOR});
    add_metadata(walk->writer, cpus);
    add_process(walk, path, cpus);

    AUTO_FREE struct walker *walkers = memory_new(cpus, sizeof *walkers);
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        walkers[cpu] = (struct walker){cpu, elf_image_facts(walk->image)->entry, cpu};
    uint64_t fragments = 0;
    for (uint64_t done = 0; done < branches; done += FRAGMENT_BRANCHES)
        walk_fragment(walk, &walkers[fragments++ % cpus], MIN(branches - done, FRAGMENT_BRANCHES));

    struct fields *index = writer_feature(walk->writer, WRITER_AUXTRACE);
    put_u64(index, fragments);
    put_span(index, fields_span(&walk->index));
}

int main(int count, char **arguments)
{
    uint64_t branches, cpus;
    if (count < 5 || !parse_decimal(span_of_string(arguments[3]), &branches) ||
        !parse_decimal(span_of_string(arguments[4]), &cpus) || !cpus || cpus > CPU_LIMIT) {
        fputs("usage: mkwalk OUT PROGRAM BRANCHES CPUS [list]\n", stderr);
        return 2;
    }
    struct error error;
    struct file *file = file_load(arguments[2], &error);
    struct walk walk = {.image = file ? elf_image_open(file, &error) : NULL,
                        .writer = writer_create(&(struct writer_options){"aarch64"}),
                        .time = NANOSECONDS_PER_SECOND,
                        .list = count > 5};
    if (walk.image)
        record_walks(&walk, arguments[2], branches, (uint32_t)cpus);
    bool saved = walk.image && writer_save(walk.writer, arguments[1], &error);
    if (!saved)
        fprintf(stderr, "mkwalk: %s\n", error.message);
    writer_destroy(walk.writer);
    fields_free(&walk.index);
    elf_image_close(walk.image);
    file_close(file);
    return !saved;
}
