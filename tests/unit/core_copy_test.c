#include "analysis/pack/core_copy.h"
#include "image/elf_image.h"
#include "locate/live_core.h"
#include "unit.h"

#include <unistd.h>

#define KERNEL_START UINT64_C(0xffff800008000000)

/* Stands in for /proc/kcore. */
struct small_core {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    char memory[32];
};

static void only_what_was_read_is_copied(void **state)
{
    (void)state;
    const size_t start = offsetof(struct small_core, memory);
    struct small_core whole = {
        .header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                    BYTE_ORDER == BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB},
                   .e_phoff = sizeof whole.header,
                   .e_phentsize = sizeof whole.segment,
                   .e_phnum = 1},
        .segment = {PT_LOAD, PF_R, start, KERNEL_START, 0, sizeof whole.memory},
        .memory = "first code,secret,more code",
    };
    struct live_core *core = NEW(struct live_core);
    core->descriptor = file_open_scratch(NULL);
    core->keeps_reads = true;
    core->headers = file_borrow("kcore", (struct span){(uint8_t *)&whole, start});
    assert_true(file_write(core->descriptor, "kcore", &whole, sizeof whole, NULL));
    struct candidate live = {.file = core->headers, .live = core};
    char bytes[16];
    assert_int_equal(candidate_read(&live, start + 18, bytes, 9), 9);
    assert_int_equal(candidate_read(&live, start + 4, bytes, 6), 6);
    assert_int_equal(candidate_read(&live, start, bytes, 5), 5);

    struct file *copy = core_copy(&live);
    struct elf_image *image = elf_image_open(copy, NULL);
    assert_int_equal(elf_image_bytes(image, KERNEL_START).size, 10);
    assert_memory_equal(elf_image_bytes(image, KERNEL_START).data, "first code", 10);
    assert_memory_equal(elf_image_bytes(image, KERNEL_START + 18).data, "more code", 9);
    assert_null(memmem(copy->bytes.data, copy->bytes.size, "secret", 6));
    elf_image_close(image);
    file_close(copy);
    live_core_close(core);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_what_was_read_is_copied)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
