#include "analysis/annotate/code_notes.h"

#include "image/elf_symbols.h"

/* The header with this index; an empty one if there is none. */
static const struct elf_section_header *section_at(const struct elf_image *image, uint32_t index)
{
    static const struct elf_section_header none = {.name = ""};
    size_t count;
    const struct elf_section_header *sections = elf_image_headers(image, &count);
    return index < count ? &sections[index] : &none;
}

static enum content content_marked_by(const char *name)
{
    if (name[0] != '$')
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

static void read_marks(struct code_notes *notes, const struct elf_image *image)
{
    struct elf_symbols symbols = elf_symbols_of_type(image, SHT_SYMTAB);
    for (size_t i = 0; i < symbols.count; i++) {
        struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        enum content content = content_marked_by(symbol.name);
        if (content && (section_at(image, symbol.section)->flags & SHF_EXECINSTR))
            array_push(&notes->marks, (struct content_mark){symbol.value, content});
    }
}

struct got {
    const struct elf_section_header *parts[2]; /* either may be NULL */
};

static struct got got_of(const struct elf_image *image)
{
    return (struct got){{elf_image_header(image, ".got"), elf_image_header(image, ".got.plt")}};
}

static bool got_holds(struct got got, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(got.parts); i++)
        if (got.parts[i] && address - got.parts[i]->address < got.parts[i]->size)
            return true;
    return false;
}

static void read_relocation_table(struct code_notes *notes, const struct elf_image *image,
                                  const struct elf_section_header *table)
{
    const struct elf_facts *facts = elf_image_facts(image);
    struct elf_symbols symbols = elf_symbols_at(image, table->link);
    unsigned word_size = facts->word_size;
    struct got got = got_of(image);
    for (struct reader entries = reader_of(table->bytes, facts->big_endian); entries.left;) {
        uint64_t offset = read_word(&entries, word_size);
        uint64_t info = read_word(&entries, word_size);
        uint64_t addend = table->type == SHT_RELA ? read_word(&entries, word_size) : 0;
        uint64_t index = word_size == 4 ? ELF32_R_SYM(info) : ELF64_R_SYM(info);
        struct elf_symbol symbol = elf_symbol_at(&symbols, (size_t)index);
        if (facts->type != ET_REL && !entries.failed && got_holds(got, offset))
            array_push(&notes->slots,
                       (struct code_relocation){offset, symbol.name, .addend = addend});
        if (facts->type != ET_REL || entries.failed || !index)
            continue;
        const struct elf_section_header *home = section_at(image, symbol.section);
        array_push(&notes->relocations,
                   (struct code_relocation){
                       .address = section_at(image, table->info)->address + offset,
                       .symbol = symbol.type == STT_SECTION ? home->name : symbol.name,
                       .is_defined = home->flags & SHF_ALLOC,
                       .value = symbol.value,
                       .addend = addend,
                       .order = notes->relocations.count,
                   });
    }
}

static void read_relocations(struct code_notes *notes, const struct elf_image *image)
{
    /* Tables that overlap could otherwise make the work quadratic. */
    size_t budget = elf_image_facts(image)->file->bytes.size;
    size_t count;
    const struct elf_section_header *sections = elf_image_headers(image, &count);
    for (size_t i = 0; i < count; i++) {
        const struct elf_section_header *table = &sections[i];
        if ((table->type == SHT_RELA || table->type == SHT_REL) && table->bytes.size <= budget &&
            (elf_image_facts(image)->type == ET_REL
                 ? section_at(image, table->info)->flags & SHF_EXECINSTR
                 : table->flags & SHF_ALLOC)) {
            budget -= table->bytes.size;
            read_relocation_table(notes, image, table);
        }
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

struct code_notes *code_notes_read(struct binary *binary)
{
    struct code_notes *notes = NEW(struct code_notes);
    const struct elf_image *image = binary_image(binary);
    const struct elf_facts *facts = elf_image_facts(image);
    if (facts->machine == EM_ARM || facts->machine == EM_AARCH64 || facts->machine == EM_RISCV) {
        read_marks(notes, image);
        if (!notes->marks.count && binary_debug_image(binary))
            read_marks(notes, binary_debug_image(binary));
    }
    read_relocations(notes, image);
    array_sort(&notes->slots, compare_relocations);
    array_sort(&notes->marks, compare_marks);
    array_sort(&notes->relocations, compare_relocations);
    return notes;
}

void code_notes_free(struct code_notes *notes)
{
    array_free(&notes->marks);
    array_free(&notes->relocations);
    array_free(&notes->slots);
    free(notes);
}

const char *slot_target(const struct code_notes *notes, struct binary *binary, uint64_t address)
{
    const struct elf_image *image = binary_image(binary);
    const struct elf_facts *facts = elf_image_facts(image);
    if (!got_holds(got_of(image), address))
        return NULL;
    size_t count = count_up_to(notes->slots.items, notes->slots.count, address, address);
    const struct code_relocation *slot = count ? &notes->slots.items[count - 1] : NULL;
    if (slot && slot->address != address)
        slot = NULL;
    if (slot && *slot->symbol)
        return slot->symbol;
    /* Without an addend, the slot itself holds the address as linked. */
    struct reader reader = reader_of(elf_image_bytes(image, address), facts->big_endian);
    uint64_t target = slot && slot->addend ? slot->addend : read_word(&reader, facts->word_size);
    struct symbol symbol;
    return !binary_symbol(binary, target, &symbol) && symbol.start == target && !symbol.is_data
               ? symbol.name
               : NULL;
}

const struct code_relocation *relocation_within(const struct code_notes *notes, uint64_t address,
                                                uint64_t size)
{
    const struct code_relocation *all = notes->relocations.items;
    size_t first = address ? count_up_to(all, notes->relocations.count, address, address - 1) : 0;
    return first < notes->relocations.count && all[first].address - address < size ? &all[first]
                                                                                   : NULL;
}
