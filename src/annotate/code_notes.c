#include "annotate/code_notes.h"

#include <gelf.h>

struct symbols {
    Elf *elf;
    Elf_Data *entries;
    Elf_Data *large_indexes;
    size_t names;
};

static struct symbols find_symbols(Elf *elf)
{
    struct symbols symbols = {elf};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_type == SHT_SYMTAB && !symbols.entries) {
            symbols.entries = elf_getdata(section, NULL);
            symbols.names = header.sh_link;
        } else if (header.sh_type == SHT_SYMTAB_SHNDX) {
            symbols.large_indexes = elf_getdata(section, NULL);
        }
    }
    return symbols;
}

/* `section` is zeroed for a symbol that lies in none. */
static bool read_symbol(const struct symbols *symbols, uint64_t index, GElf_Sym *symbol,
                        GElf_Shdr *section)
{
    Elf32_Word large = 0;
    if (!symbols->entries || index > INT32_MAX ||
        !gelf_getsymshndx(symbols->entries, symbols->large_indexes, (int)index, symbol, &large))
        return false;
    size_t number = symbol->st_shndx < SHN_LORESERVE ? symbol->st_shndx : large;
    if (!number || !gelf_getshdr(elf_getscn(symbols->elf, number), section))
        *section = (GElf_Shdr){0};
    return true;
}

static enum content content_marked_by(const char *name)
{
    if (!name || name[0] != '$')
        return CONTENT_UNMARKED;
    /* RISC-V adds the names of extensions to $x. */
    if (name[1] == 'x')
        return CONTENT_CODE;
    if (!name[1] || (name[2] && name[2] != '.'))
        return CONTENT_UNMARKED;
    return name[1] == 'a'   ? CONTENT_CODE
           : name[1] == 't' ? CONTENT_THUMB
           : name[1] == 'd' ? CONTENT_DATA
                            : CONTENT_UNMARKED;
}

static void read_marks(struct code_notes *notes, const struct symbols *symbols)
{
    GElf_Sym symbol;
    GElf_Shdr section;
    for (uint64_t i = 0; read_symbol(symbols, i, &symbol, &section); i++) {
        enum content content =
            content_marked_by(elf_strptr(symbols->elf, symbols->names, symbol.st_name));
        if (content && (section.sh_flags & SHF_EXECINSTR))
            array_push(&notes->marks, (struct content_mark){symbol.st_value, content});
    }
}

static bool read_entry(Elf_Data *table, bool has_addends, int index, GElf_Rela *entry)
{
    if (has_addends)
        return gelf_getrela(table, index, entry);
    GElf_Rel bare;
    if (!gelf_getrel(table, index, &bare))
        return false;
    *entry = (GElf_Rela){bare.r_offset, bare.r_info, 0};
    return true;
}

static void add_relocation(struct code_notes *notes, const struct symbols *symbols,
                           const GElf_Rela *entry, uint64_t section_address)
{
    GElf_Sym symbol;
    GElf_Shdr section;
    size_t section_names;
    if (!GELF_R_SYM(entry->r_info) || elf_getshdrstrndx(symbols->elf, &section_names) ||
        !read_symbol(symbols, GELF_R_SYM(entry->r_info), &symbol, &section))
        return;
    const char *name = GELF_ST_TYPE(symbol.st_info) == STT_SECTION
                           ? elf_strptr(symbols->elf, section_names, section.sh_name)
                           : elf_strptr(symbols->elf, symbols->names, symbol.st_name);
    array_push(&notes->relocations, (struct code_relocation){
                                        .address = section_address + entry->r_offset,
                                        .symbol = name ? name : "",
                                        .is_defined = section.sh_flags & SHF_ALLOC,
                                        .value = symbol.st_value,
                                        .addend = (uint64_t)entry->r_addend,
                                        .order = notes->relocations.count,
                                    });
}

static void read_relocations(struct code_notes *notes, const struct symbols *symbols, size_t budget)
{
    GElf_Shdr header;
    GElf_Shdr code;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(symbols->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
            !gelf_getshdr(elf_getscn(symbols->elf, header.sh_info), &code) ||
            !(code.sh_flags & SHF_EXECINSTR) || header.sh_size > budget)
            continue;
        /* Tables that overlap could otherwise make the work quadratic. */
        budget -= (size_t)header.sh_size;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Rela entry;
        for (int i = 0; table && read_entry(table, header.sh_type == SHT_RELA, i, &entry); i++)
            add_relocation(notes, symbols, &entry, code.sh_addr);
    }
}

static int compare_marks(const void *a, const void *b)
{
    const struct content_mark *left = a;
    const struct content_mark *right = b;
    /* The last at an address wins, and data of no length loses to the code that follows it. */
    return left->address != right->address ? ORDER(left->address, right->address)
                                           : ORDER(right->content, left->content);
}

static int compare_relocations(const void *a, const void *b)
{
    const struct code_relocation *left = a;
    const struct code_relocation *right = b;
    return left->address != right->address ? ORDER(left->address, right->address)
                                           : ORDER(left->order, right->order);
}

static void read_marks_of_debug_file(struct code_notes *notes, struct binary *binary)
{
    struct elf_image *debug = binary_debug_image(binary);
    Elf *elf = debug ? elf_image_new_handle(debug) : NULL;
    struct symbols symbols = find_symbols(elf);
    read_marks(notes, &symbols);
    elf_end(elf);
}

struct code_notes *code_notes_read(struct binary *binary)
{
    struct code_notes *notes = NEW(struct code_notes);
    const struct elf_facts *facts = elf_image_facts(binary_image(binary));
    notes->elf = elf_image_new_handle(binary_image(binary));
    struct symbols symbols = find_symbols(notes->elf);
    if (facts->machine == EM_ARM || facts->machine == EM_AARCH64 || facts->machine == EM_RISCV) {
        read_marks(notes, &symbols);
        if (!notes->marks.count)
            read_marks_of_debug_file(notes, binary);
    }
    if (facts->type == ET_REL)
        read_relocations(notes, &symbols, facts->file->bytes.size);
    array_sort(&notes->marks, compare_marks);
    array_sort(&notes->relocations, compare_relocations);
    return notes;
}

void code_notes_free(struct code_notes *notes)
{
    array_free(&notes->marks);
    array_free(&notes->relocations);
    elf_end(notes->elf);
    free(notes);
}

const struct code_relocation *relocation_within(const struct code_notes *notes, uint64_t address,
                                                uint64_t size)
{
    const struct code_relocation *all = notes->relocations.items;
    size_t first = address ? count_up_to(all, notes->relocations.count, address, address - 1) : 0;
    return first < notes->relocations.count && all[first].address - address < size ? &all[first]
                                                                                   : NULL;
}
