/* Where a recording's vdso is sought. */
#include "image/elf_image.h"
#include "locate/debuginfod.h"
#include "locate/search.h"

#include <link.h>
#include <sys/auxv.h>

#define OWN_VDSO "this machine's vdso"

static enum reason check_vdso(struct search_state *search, const struct held_file *held,
                              struct candidate *candidate, struct error *why)
{
    enum reason verdict = check_build_id(search, held, candidate, why);
    if (verdict)
        return verdict;
    struct elf_image *image = elf_image_open(held->file, why);
    bool is_32_bit = elf_image_facts(image)->word_size == 4;
    elf_image_close(image);
    if (is_32_bit != search->wanted->backing->is_32_bit)
        return refusal(why, REASON_FILE_MISSING, "it is the vdso of %d-bit processes",
                       is_32_bit ? 32 : 64);
    if (search->id.size)
        return REASON_NONE;
    if (candidate->origin == ORIGIN_SYMFS) {
        candidate->doubt = REASON_VOUCHED;
        search->evidence = "you placed it under --symfs";
        return REASON_NONE;
    }
    if (!host_runs_recorded_kernel(&search->locator->host))
        return refusal(why, REASON_FILE_UNVERIFIABLE,
                       "nothing shows that this machine runs the recorded kernel");
    search->evidence = "this machine runs the recorded kernel";
    return REASON_NONE;
}

static void try_own_vdso(struct search_state *search)
{
    unsigned long address = getauxval(AT_SYSINFO_EHDR);
    if (!address || !search_allows(search, ORIGIN_HOST))
        return;
    const ElfW(Ehdr) * header;
    memcpy((void *)&header, &address, sizeof address);
    /* The section table is the last thing in it. */
    struct span bytes = {(const uint8_t *)header,
                         header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
    search_offer_made(search, ORIGIN_HOST, file_borrow(OWN_VDSO, bytes));
}

/* `make vdso_install` leaves copies beside the modules. */
static void try_installed(struct search_state *search)
{
    const char *release = search->locator->info->os_release;
    const char *names[] = {search->wanted->backing->is_32_bit ? "vdso32.so" : "vdso64.so",
                           "vdso.so"};
    for (size_t i = 0; release && i < COUNT_OF(names); i++)
        search_try_roots(search,
                         search_format(search, "/lib/modules/%s/vdso/%s", release, names[i]));
}

void seek_vdso(struct search_state *search)
{
    const struct backing *backing = search->wanted->backing;
    /* Both kinds of process call theirs [vdso], while the table has an entry for each. */
    const struct build_id *compat = recording_build_id(search->locator->recording, "[vdso32]", -1);
    search->id = backing->is_32_bit && compat ? *compat : backing->build_id;
    search->check = check_vdso;
    search_try_cache(search, "vdso");
    if (!backing->guest_pid)
        try_own_vdso(search);
    try_installed(search);
    search_download(search, DOWNLOAD_EXECUTABLE);
    if (!search_is_over(search))
        search->result.remedy = "run perfatlas pack where it was recorded, or give that machine's "
                                "~/.debug with --buildid-dir DIR";
}
