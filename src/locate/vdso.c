/* Where a recording's vdso is sought. */
#include "image/elf_image.h"
#include "locate/debuginfod.h"
#include "locate/hunt.h"

#include <link.h>
#include <sys/auxv.h>

#define OWN_VDSO "this machine's vdso"

static enum reason check_vdso(struct hunt *hunt, const struct held_file *held,
                              struct candidate *candidate, struct error *why)
{
    enum reason verdict = check_build_id(hunt, held, candidate, why);
    if (verdict)
        return verdict;
    struct elf_image *image = elf_image_open(held->file, why);
    bool is_32_bit = elf_image_facts(image)->word_size == 4;
    elf_image_close(image);
    if (is_32_bit != hunt->wanted->backing->is_32_bit)
        return refusal(why, REASON_FILE_MISSING, "it is the vdso of %d-bit processes",
                       is_32_bit ? 32 : 64);
    if (hunt->id.size)
        return REASON_NONE;
    if (candidate->origin == ORIGIN_SYMFS) {
        candidate->doubt = REASON_VOUCHED;
        hunt->evidence = "you placed it under --symfs";
        return REASON_NONE;
    }
    if (!host_runs_recorded_kernel(&hunt->locator->host))
        return refusal(why, REASON_FILE_UNVERIFIABLE,
                       "nothing shows that this machine runs the recorded kernel");
    hunt->evidence = "this machine runs the recorded kernel";
    return REASON_NONE;
}

static void try_own_vdso(struct hunt *hunt)
{
    unsigned long address = getauxval(AT_SYSINFO_EHDR);
    if (!address || !hunt_allows(hunt, ORIGIN_HOST))
        return;
    const ElfW(Ehdr) * header;
    memcpy((void *)&header, &address, sizeof address);
    /* The section table is the last thing in it. */
    struct span bytes = {(const uint8_t *)header,
                         header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
    hunt_offer_made(hunt, ORIGIN_HOST, file_borrow(OWN_VDSO, bytes));
}

/* `make vdso_install` leaves copies beside the modules. */
static void try_installed(struct hunt *hunt)
{
    const char *release = hunt->locator->info->os_release;
    const char *names[] = {hunt->wanted->backing->is_32_bit ? "vdso32.so" : "vdso64.so", "vdso.so"};
    for (size_t i = 0; release && i < COUNT_OF(names); i++)
        hunt_try_roots(hunt, hunt_format(hunt, "/lib/modules/%s/vdso/%s", release, names[i]));
}

void hunt_vdso(struct hunt *hunt)
{
    const struct backing *backing = hunt->wanted->backing;
    /* Both kinds of process call theirs [vdso], while the table has an entry for each. */
    const struct build_id *compat = recording_build_id(hunt->locator->recording, "[vdso32]", -1);
    hunt->id = backing->is_32_bit && compat ? *compat : backing->build_id;
    hunt->check = check_vdso;
    hunt_try_cache(hunt, "vdso");
    if (!backing->guest_pid)
        try_own_vdso(hunt);
    try_installed(hunt);
    hunt_download(hunt, DOWNLOAD_EXECUTABLE);
    if (!hunt_is_over(hunt))
        hunt->result.remedy = "run perfatlas pack where it was recorded, or give that machine's "
                              "~/.debug with --buildid-dir DIR";
}
