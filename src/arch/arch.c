#include "arch/descriptors.h"

#include <fnmatch.h>

#define ARCH_ADDRESS(name) &arch_##name,
static const struct arch *const architectures[] = {EACH_ARCH(ARCH_ADDRESS) NULL};

const struct arch *arch_at(size_t index)
{
    return index < COUNT_OF(architectures) ? architectures[index] : NULL;
}

static bool any_matches(const char *const *patterns, const char *text)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

const struct arch *arch_by_name(const char *name)
{
    const struct arch *const *arch = architectures;
    while (*arch && !any_matches((*arch)->patterns, name))
        arch++;
    return *arch;
}

const struct arch *arch_by_clue(const char *text)
{
    const struct arch *const *arch = architectures;
    while (*arch && !any_matches((*arch)->clues, text))
        arch++;
    return *arch;
}

const struct arch *arch_by_elf(uint16_t machine, unsigned word_size)
{
    const struct arch *const *arch = architectures;
    while (*arch && ((*arch)->elf_machine != machine || (*arch)->word_size != word_size))
        arch++;
    return *arch;
}

const struct arch *arch_widened(const struct arch *narrow)
{
    const struct arch *const *arch = architectures;
    while (*arch && (*arch)->compat != narrow)
        arch++;
    return *arch;
}

enum address_side side_by_page_offset(uint64_t address, uint64_t kernel_start, uint64_t below)
{
    /* PAGE_OFFSET is not recorded: it is the highest of Kconfig's choices under the kernel. */
    static const uint64_t choices[] = {0xc0000000, 0xb0000000, 0x80000000, 0x78000000, 0x40000000};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (choices[i] <= kernel_start)
            return address >= choices[i] - below ? SIDE_KERNEL : SIDE_USER;
    if (address >= choices[0])
        return SIDE_KERNEL;
    return address < choices[COUNT_OF(choices) - 1] - below ? SIDE_USER : SIDE_AMBIGUOUS;
}
