#include "analysis/pack/core_copy.h"

#include "base/text.h"
#include "image/elf_image.h"
#include "locate/live_core.h"

static int compare_ranges(const void *a, const void *b)
{
    return ORDER(((const struct byte_range *)a)->offset, ((const struct byte_range *)b)->offset);
}

typedef ARRAY(Elf64_Phdr) segment_list;

/* `p_offset` is still that in /proc/kcore. Ranges that touch are joined; gaps never are. */
static segment_list segments_of(struct live_core *core, const struct elf_image *headers)
{
    segment_list segments = {0};
    array_sort(&core->reads, compare_ranges);
    array_each (range, &core->reads) {
        uint64_t address;
        if (!elf_image_address_of(headers, range->offset, &address))
            continue;
        Elf64_Phdr *last = segments.count ? &segments.items[segments.count - 1] : NULL;
        uint64_t into = last ? range->offset - last->p_offset : 0;
        if (last && into <= last->p_filesz && address == last->p_vaddr + into)
            last->p_filesz = last->p_memsz = MAX(last->p_filesz, into + range->size);
        else if (segments.count < PN_XNUM - 1)
            array_push(&segments, (Elf64_Phdr){PT_LOAD, PF_R | PF_X, range->offset, address, 0,
                                               range->size, range->size, 1});
    }
    return segments;
}

/* The kernel is the one that is running, so its byte order is this program's. */
static Elf64_Ehdr file_header(uint16_t machine, size_t segment_count)
{
    return (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                    BYTE_ORDER == BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = machine,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = (uint16_t)segment_count,
    };
}

struct file *core_copy(const struct candidate *live)
{
    struct elf_image *headers = elf_image_open(live->file, NULL);
    AUTO_ARRAY segment_list segments =
        headers ? segments_of(live->live, headers) : (segment_list){0};
    Elf64_Ehdr header =
        file_header(headers ? elf_image_facts(headers)->machine : 0, segments.count);
    elf_image_close(headers);

    struct text copy = {0};
    text_add_bytes(&copy, &header, sizeof header);
    text_repeat(&copy, 0, segments.count * sizeof(Elf64_Phdr));
    for (size_t i = 0; i < segments.count; i++) {
        Elf64_Phdr segment = segments.items[i];
        size_t size = (size_t)segment.p_filesz;
        segment.p_filesz = candidate_read(live, segment.p_offset, text_room(&copy, size), size);
        segment.p_offset = copy.size;
        copy.size += (size_t)segment.p_filesz;
        memcpy(copy.data + sizeof header + i * sizeof segment, &segment, sizeof segment);
    }
    return file_adopt(live->file->path, copy.data, copy.size);
}
