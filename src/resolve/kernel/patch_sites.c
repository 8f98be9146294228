/* Where the code that ran may branch otherwise than a vmlinux or .ko has it. */
#include "image/elf_symbols.h"
#include "image/kernel_elf.h"
#include "resolve/kernel/state.h"

/* The tables by which the kernel patches itself. vmlinux has marks around those that it merges. */
static const struct patch_table {
    const char *section;
    const char *start;
    const char *stop;
} patch_tables[] = {
    {"__jump_table", "__start___jump_table", "__stop___jump_table"},
    {".static_call_sites", "__start_static_call_sites", "__stop_static_call_sites"},
    {"__mcount_loc", "__start_mcount_loc", "__stop_mcount_loc"},
    {".altinstructions"},
    {".parainstructions"},
    {".retpoline_sites"},
    {".return_sites"},
};

static bool is_patch_table(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(patch_tables); i++)
        if (same_string(name, patch_tables[i].section))
            return true;
    return false;
}

static struct elf_section find_table(struct elf_image *image, const struct patch_table *table)
{
    struct elf_section found = {0};
    uint64_t stop;
    if (!elf_image_section(image, table->section, &found) && table->start &&
        vmlinux_mark(image, table->start, &found.address) &&
        vmlinux_mark(image, table->stop, &stop)) {
        found.bytes = elf_image_bytes(image, found.address);
        found.bytes.size = (size_t)MIN(found.bytes.size, stop - found.address);
    }
    return found;
}

/* Entries differ from release to release, so whatever could point to code is taken to. */
static void add_sites_of_vmlinux(struct kernel_object *object, struct elf_image *image,
                                 uint64_t slide)
{
    const struct elf_facts *facts = elf_image_facts(image);
    size_t step = facts->machine == EM_X86_64 || facts->machine == EM_386 ? 1 : 4;
    for (size_t i = 0; i < COUNT_OF(patch_tables); i++) {
        struct elf_section table = find_table(image, &patch_tables[i]);
        /* On arm64, what ftrace lists are no-ops. */
        if (facts->machine == EM_AARCH64 && same_string(patch_tables[i].section, "__mcount_loc"))
            continue;
        for (size_t at = 0; at < table.bytes.size; at += step) {
            struct reader reader = reader_at(table.bytes, at, facts->big_endian);
            struct reader again = reader;
            uint64_t sites[] = {table.address + at + (uint64_t)(int32_t)read_u32(&reader) + slide,
                                read_word(&again, facts->word_size) + slide};
            for (size_t k = 0; k < COUNT_OF(sites); k++)
                if (is_within(sites[k], object->kernel->vmlinux.start, object->kernel->vmlinux.end))
                    array_push(&object->patch_sites, sites[k]);
        }
    }
}

static bool may_relocate_branch(uint16_t machine, uint64_t type, struct span code, uint64_t offset)
{
    if (machine == EM_AARCH64)
        return type >= R_AARCH64_TSTBR14 && type <= R_AARCH64_CALL26;
    struct reader before = reader_at(code, offset - 1, false);
    uint8_t opcode = read_u8(&before);
    return machine != EM_X86_64 ||
           ((type == R_X86_64_PLT32 || type == R_X86_64_PC32) &&
            (opcode == 0xe8 || opcode == 0xe9 || (opcode >> 4 == 8 && type == R_X86_64_PLT32)));
}

static void add_sites_of_module(struct kernel_object *object, const struct elf_image *image)
{
    const struct elf_facts *facts = elf_image_facts(image);
    struct elf_symbols symbols = elf_symbols_of_type(image, SHT_SYMTAB);
    unsigned type_bits = facts->word_size == 8 ? 32 : 8;
    size_t count;
    const struct elf_section_header *headers = elf_image_headers(image, &count);
    size_t budget = facts->file->bytes.size; /* tables may overlap */
    for (const struct elf_section_header *table = headers; table < headers + count; table++) {
        if ((table->type != SHT_RELA && table->type != SHT_REL) || table->info >= count ||
            table->bytes.size > budget)
            continue;
        budget -= table->bytes.size;
        const struct elf_section_header *target = &headers[table->info];
        bool lists_patches = is_patch_table(target->name);
        for (struct reader reader = reader_of(table->bytes, facts->big_endian);
             reader.left && !reader.failed;) {
            uint64_t offset = read_word(&reader, facts->word_size);
            uint64_t info = read_word(&reader, facts->word_size);
            uint64_t addend = table->type == SHT_RELA ? read_word(&reader, facts->word_size) : 0;
            uint64_t type = info & ((UINT64_C(1) << type_bits) - 1);
            if (lists_patches)
                array_push(&object->patch_sites,
                           elf_symbol_at(&symbols, (size_t)(info >> type_bits)).value + addend);
            else if (target->flags & SHF_EXECINSTR &&
                     may_relocate_branch(facts->machine, type, target->bytes, offset))
                array_push(&object->patch_sites, target->address + offset);
        }
    }
}

static int compare_sites(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

size_t kernel_size_before_patch(struct object *object, uint64_t address, size_t size)
{
    struct kernel_object *self = CONTAINER_OF(object, struct kernel_object, object);
    uint64_t slide;
    struct elf_image *image = binary_image(object_binary(object, &slide));
    LOCKED(&self->kernel->kernels->lock);
    if (!self->knows_patch_sites) {
        if (object->kind == OBJECT_MODULE)
            add_sites_of_module(self, image);
        else
            add_sites_of_vmlinux(self, image, slide);
        array_sort(&self->patch_sites, compare_sites);
        self->knows_patch_sites = true;
    }
    const uint64_t *sites = self->patch_sites.items;
    size_t next = array_count_up_to(sites, self->patch_sites.count, sizeof *sites, 0, address - 1);
    return next < self->patch_sites.count ? (size_t)MIN(size, sites[next] - address) : size;
}
