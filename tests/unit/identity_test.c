/* Which file is the one that ran: build-ids, inodes, and the fit of a mapping to its segments. */
#include "locate/locate.h"
#include "resolve/segment_fit.h"
#include "unit/unit.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* Read-only data, two pages and a bit of code at offset 0x1000, and data; with a build-id. */
struct program {
    Elf64_Ehdr header;
    Elf64_Phdr segments[4];
    Elf64_Nhdr note;
    char owner[4];
    uint8_t id[32];
    uint8_t rest[0x5000];
};

enum { LINKED_AT = 0x400000 };

static struct program program_of(uint16_t type)
{
    uint64_t base = type == ET_EXEC ? LINKED_AT : 0;
    uint8_t order = BYTE_ORDER == BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB;
    return (struct program){
        .header = {{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, order, EV_CURRENT},
                   type,
                   EM_X86_64,
                   .e_phoff = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 4},
        .segments = {{PT_LOAD, PF_R, 0, base, 0, 0x800, 0x800},
                     {PT_LOAD, PF_R | PF_X, 0x1000, base + 0x1000, 0, 0x2100, 0x2100},
                     {PT_LOAD, PF_R | PF_W, 0x4000, base + 0x5000, 0, 0x100, 0x1100},
                     {PT_NOTE, PF_R, offsetof(struct program, note), 0, 0, 48, 48, 4}},
        .note = {4, 32, NT_GNU_BUILD_ID},
        .owner = "GNU",
        .id = {1, 2, 3, [19] = 20, [31] = 32},
    };
}

static enum segment_fit fit(uint16_t type, uint64_t start, uint64_t length, uint64_t offset)
{
    struct program program = program_of(type);
    struct file *file = file_borrow("program", (struct span){(uint8_t *)&program, sizeof program});
    struct elf_image *image = elf_image_open(file, NULL);
    assert_non_null(image);
    enum segment_fit found = segment_fit(image, &(struct mapping){start, start + length, offset});
    elf_image_close(image);
    file_close(file);
    return found;
}

static void mappings_fit_segments(void **state)
{
    (void)state;
    assert_int_equal(fit(ET_DYN, 0x70001000, 0x3000, 0x1000), FIT_EXACT);
    assert_int_equal(fit(ET_DYN, 0x70000000, 0x10000, 0), FIT_EXACT);     /* pages of 64 KiB */
    assert_int_equal(fit(ET_DYN, 0x70002000, 0x1000, 0x2000), FIT_LOOSE); /* after mprotect() */
    assert_int_equal(fit(ET_DYN, 0x70000000, 0x5000, 0), FIT_LOOSE);      /* the whole file */
    assert_int_equal(fit(ET_DYN, 0x70000040, 0x26, 0x40), FIT_LOOSE);     /* perf inject --jit */
    assert_int_equal(fit(ET_DYN, 0x70001000, 0x5000, 0x1000), FIT_POOR);
    assert_int_equal(fit(ET_DYN, 0x70002000, 0x3000, 0x2000), FIT_DISPLACED);
    assert_int_equal(fit(ET_EXEC, LINKED_AT + 0x1000, 0x3000, 0x1000), FIT_EXACT);
    assert_int_equal(fit(ET_EXEC, LINKED_AT + 0x1000, 0x1000, 0x2000), FIT_DISPLACED);
}

static void a_long_build_id_matches_what_a_recording_keeps(void **state)
{
    (void)state;
    struct program program = program_of(ET_DYN);
    struct build_id whole = build_id_of((struct span){program.id, 32});
    struct build_id cut = build_id_as_recorded(&whole);
    struct build_id shorter = build_id_of((struct span){program.id, 16});
    program.id[31]++;
    struct build_id other = build_id_of((struct span){program.id, 32});
    assert_int_equal(strlen(build_id_format(&whole).hex), 64);
    assert_true(build_id_matches(&cut, &whole));
    assert_false(build_id_matches(&other, &whole));
    assert_false(build_id_matches(&shorter, &whole));
}

static void write_file(const char *path, const void *bytes, size_t size)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    assert_int_equal(write(descriptor, bytes, size), size);
    close(descriptor);
}

/* A pipe's header and one event, which is all that a locator needs. */
static struct recording *empty_recording(const char *path)
{
    struct {
        uint64_t magic, header_size;
        uint32_t type;
        uint16_t misc, size;
        uint32_t event_type, attr_size;
        uint8_t attr[56];
    } bytes = {0x32454c4946524550, 16, RECORD_ATTR, 0, 72, 1, 64};
    write_file(path, &bytes, sizeof bytes);
    struct error error;
    return recording_open(path, &(struct recording_options){0}, &error);
}

static const struct search *find(struct locator *locator, const struct backing *backing,
                                 enum attempt attempt)
{
    return locate(locator, &(struct wanted_file){ROLE_PROGRAM, backing->path, backing->build_id,
                                                 backing, .attempt = attempt});
}

static void each_kind_of_evidence_has_its_identity(void **state)
{
    (void)state;
    char folder[] = "/tmp/identity-XXXXXX";
    assert_non_null(mkdtemp(folder));
    AUTO_FREE char *path = memory_format("%s/program", folder);
    AUTO_FREE char *data = memory_format("%s/perf.data", folder);
    struct program program = program_of(ET_DYN);
    write_file(path, &program, sizeof program);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    struct recording *recording = empty_recording(data);
    assert_non_null(recording);
    struct error error;
    struct locate_options options = {.buildid_dir = folder};
    struct locator *locator = locator_create(&options, recording, NULL, NULL, &error);

    struct backing backing = {.path = path, .build_id = build_id_of((struct span){program.id, 20})};
    assert_int_equal(find(locator, &backing, ATTEMPT_FIRST)->identity, IDENTITY_PROVEN);
    backing.build_id_from_table = true;
    assert_int_equal(find(locator, &backing, ATTEMPT_FIRST)->identity, IDENTITY_WEAK);
    backing.build_id.bytes[0]++;
    assert_int_equal(find(locator, &backing, ATTEMPT_FIRST)->failure, REASON_BUILD_ID_MISMATCH);

    backing = (struct backing){.path = path};
    assert_int_equal(find(locator, &backing, ATTEMPT_FIRST)->failure, REASON_FILE_UNVERIFIABLE);
    assert_int_equal(find(locator, &backing, ATTEMPT_UNPROVEN)->identity, IDENTITY_UNKNOWN);

    backing = (struct backing){.path = path,
                               .has_inode = true,
                               .major = major(status.st_dev),
                               .minor = minor(status.st_dev),
                               .inode = status.st_ino};
    assert_int_equal(find(locator, &backing, ATTEMPT_FIRST)->identity, IDENTITY_SAME_INODE);
    assert_int_equal(find(locator, &backing, ATTEMPT_FIRST)->found.doubt, REASON_NO_BUILD_ID);
    backing.inode++;
    assert_int_equal(find(locator, &backing, ATTEMPT_FIRST)->failure, REASON_FILE_CHANGED);
    assert_int_equal(find(locator, &backing, ATTEMPT_UNPROVEN)->failure, REASON_FILE_CHANGED);

    locator_destroy(locator);
    recording_close(recording);
    assert_int_equal(unlink(path) | unlink(data) | rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_fit_segments),
        cmocka_unit_test(a_long_build_id_matches_what_a_recording_keeps),
        cmocka_unit_test(each_kind_of_evidence_has_its_identity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
