#include "unwind/tables.h"

#include "base/once.h"
#include "unwind/cfi.h"
#include "unwind/exidx.h"
#include "unwind/go_frames.h"
#include "unwind/sframe.h"
#include "unwind/stack.h"

/* In the order of searching, which is also that of their cost. */
enum cfi_source { OWN_EH_FRAME, OWN_DEBUG_FRAME, SEPARATE_DEBUG_FRAME, CFI_SOURCE_COUNT };

struct binary_tables {
    struct binary *binary;
    struct exidx_table exidx;
    struct elf_section sframe;
    struct once cfi_once[CFI_SOURCE_COUNT];
    struct cfi_table cfi[CFI_SOURCE_COUNT];
};

struct unwind_tables {
    struct lock lock;
    struct table by_binary;
    struct info_store infos;
};

struct unwind_tables *unwind_tables_create(void)
{
    return NEW(struct unwind_tables);
}

void unwind_tables_destroy(struct unwind_tables *tables)
{
    if (!tables)
        return;
    struct binary_tables *entry;
    for (size_t at = 0; (entry = table_next(&tables->by_binary, &at));) {
        for (size_t i = 0; i < CFI_SOURCE_COUNT; i++)
            cfi_free(&entry->cfi[i]);
        free(entry);
    }
    table_free(&tables->by_binary);
    info_store_free(&tables->infos);
    free(tables);
}

struct info_store *unwind_tables_infos(struct unwind_tables *tables)
{
    return &tables->infos;
}

struct elf_section segment_around(const struct elf_image *image, uint64_t address)
{
    size_t count;
    const struct elf_segment *segments = elf_image_segments(image, &count);
    for (size_t i = 0; i < count; i++)
        if (address - segments[i].address < segments[i].file_size)
            return (struct elf_section){segments[i].address,
                                        elf_image_bytes(image, segments[i].address)};
    return (struct elf_section){0};
}

/* A file may have lost its section headers, and an object file has no program headers. */
static struct elf_section find_table(struct elf_image *image, const char *name, uint32_t type)
{
    struct elf_section table;
    return elf_image_section(image, name, &table) ? table : elf_image_table(image, type);
}

static struct binary_tables *create_tables(struct binary *binary)
{
    struct elf_image *image = binary_image(binary);
    const struct elf_facts *facts = elf_image_facts(image);
    struct binary_tables *tables = NEW(struct binary_tables);
    tables->binary = binary;
    if (facts->type != ET_REL)
        tables->sframe = find_table(image, ".sframe", SFRAME_SEGMENT_TYPE);
    if (facts->machine == EM_ARM) {
        struct exidx_table *exidx = &tables->exidx;
        exidx->big_endian = facts->big_endian;
        exidx->index = find_table(image, ".ARM.exidx", PT_ARM_EXIDX);
        if (!elf_image_section(image, ".ARM.extab", &exidx->entries))
            exidx->entries = segment_around(image, exidx->index.address);
    }
    return tables;
}

struct binary_tables *unwind_tables_of(struct unwind_tables *tables, struct binary *binary)
{
    LOCKED(&tables->lock);
    struct binary_tables *entry = table_get(&tables->by_binary, (uintptr_t)binary);
    if (!entry) {
        entry = create_tables(binary);
        table_put(&tables->by_binary, (uintptr_t)binary, entry);
    }
    return entry;
}

static const struct cfi_table *loaded_cfi(struct binary_tables *tables, enum cfi_source source)
{
    if (once_begin(&tables->cfi_once[source])) {
        struct elf_image *image = source == SEPARATE_DEBUG_FRAME
                                      ? binary_debug_image(tables->binary)
                                      : binary_image(tables->binary);
        if (image)
            tables->cfi[source] = cfi_of_image(image, source != OWN_EH_FRAME);
        once_end(&tables->cfi_once[source]);
    }
    return &tables->cfi[source];
}

bool binary_cfi_rule(struct binary_tables *tables, const struct arch_unwinding *arch,
                     uint64_t address, struct rule_draft *draft)
{
    for (enum cfi_source source = 0; source < CFI_SOURCE_COUNT; source++)
        if (cfi_rule(loaded_cfi(tables, source), arch, address, draft))
            return true;
    const struct go_table *go = binary_go_table(tables->binary);
    return (go && go_rule(go, arch, address, draft)) ||
           sframe_rule(tables->sframe, arch, address, draft);
}

bool binary_exidx_rule(const struct binary_tables *tables, uint64_t address,
                       struct rule_draft *draft)
{
    return exidx_rule(&tables->exidx, address, draft);
}

bool binary_function_bounds(struct binary_tables *tables, uint64_t address,
                            struct code_bounds *bounds)
{
    struct cfi_entry entry;
    for (enum cfi_source source = 0; source < CFI_SOURCE_COUNT; source++) {
        if (cfi_find(loaded_cfi(tables, source), address, &entry)) {
            *bounds = (struct code_bounds){entry.start, entry.start + entry.size};
            return true;
        }
    }
    if (sframe_bounds(tables->sframe, address, bounds))
        return true;
    if (!exidx_bounds(&tables->exidx, address, bounds))
        return false;
    struct elf_section segment = segment_around(binary_image(tables->binary), bounds->start);
    bounds->end = MIN(bounds->end, segment.address + segment.bytes.size);
    return address < bounds->end;
}

bool unwind_function_bounds(struct unwind_tables *tables, struct object *object, uint64_t address,
                            struct code_bounds *bounds)
{
    uint64_t bias;
    struct binary *binary = object_binary(object, &bias);
    if (!binary ||
        !binary_function_bounds(unwind_tables_of(tables, binary), address - bias, bounds))
        return false;
    bounds->start += bias;
    bounds->end += bias;
    return true;
}
