#include "replay/infer_arch.h"

#include "base/text.h"
#include "perfdata/side_band.h"

struct evidence {
    const struct arch *by_path;
    const struct arch *by_kernel;
    bool paths_disagree; /* as under an emulator, or a cross compiler */
    bool has_wide_address;
};

const struct arch *arch_in_headers(const struct recording_info *info)
{
    if (info->arch && *info->arch)
        return arch_by_name(info->arch);
    const struct arch *arch = arch_by_elf(info->elf_machine, 8);
    if (!arch)
        arch = arch_by_elf(info->elf_machine, 4);
    if (!arch && info->os_release)
        arch = arch_by_clue(info->os_release);
    return !arch && info->cpu_id ? arch_by_clue(info->cpu_id) : arch;
}

/* NULL unless exactly one architecture puts its kernel there. */
static const struct arch *arch_with_kernel_at(uint64_t address)
{
    const struct arch *found = NULL;
    const struct arch *arch;
    for (size_t i = 0; (arch = arch_at(i)); i++) {
        if (!arch->is_kernel_start || !arch->is_kernel_start(address))
            continue;
        if (found)
            return NULL;
        found = arch;
    }
    return found;
}

static const struct arch *widest(const struct arch *arch)
{
    return arch && arch_widened(arch) ? arch_widened(arch) : arch;
}

static void weigh_mapping(struct evidence *evidence, const struct mmap_record *mmap)
{
    AUTO_TEXT struct text path = {0};
    text_add_bytes(&path, mmap->path.data, mmap->path.size);
    evidence->has_wide_address |= mmap->start > UINT32_MAX;
    if (starts_with(text_string(&path), "[kernel.kallsyms")) {
        evidence->by_kernel = arch_with_kernel_at(mmap->offset ? mmap->offset : mmap->start);
        return;
    }
    const struct arch *arch = mmap->prot & MAP_PROT_EXECUTE ? arch_by_clue(path.data) : NULL;
    if (arch && evidence->by_path && widest(arch) != widest(evidence->by_path))
        evidence->paths_disagree = true;
    if (arch)
        evidence->by_path = arch;
}

const struct arch *arch_in_records(const struct arch *named, const struct recording_info *info,
                                   const struct record *records, size_t count)
{
    struct evidence evidence = {0};
    for (const struct record *record = records; count && record < records + count; record++) {
        struct mmap_record mmap;
        if ((record->type == RECORD_MMAP || record->type == RECORD_MMAP2) &&
            mmap_parse(record, &mmap))
            weigh_mapping(&evidence, &mmap);
    }
    const struct arch *arch = named;
    /* A name that we do not know is still the recording's word. */
    if (!arch && !(info->arch && *info->arch))
        arch = evidence.by_path && !evidence.paths_disagree ? evidence.by_path : evidence.by_kernel;
    return evidence.has_wide_address ? widest(arch) : arch;
}
