#include "image/kernel_elf.h"

#include "base/text.h"

#include <gelf.h>

enum { PAGE = 4096 };

struct elf_symbols {
    Elf *elf;
    Elf_Data *data; /* NULL without a symbol table */
    size_t strings;
};

static struct elf_symbols symbols_of(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            return (struct elf_symbols){elf, elf_getdata(section, NULL), header.sh_link};
    }
    return (struct elf_symbols){0};
}

static const char *name_of(const struct elf_symbols *symbols, const GElf_Sym *symbol)
{
    const char *name = elf_strptr(symbols->elf, symbols->strings, symbol->st_name);
    return name ? name : "";
}

bool vmlinux_mark(const struct elf_image *image, const char *name, uint64_t *address)
{
    Elf *elf = elf_image_new_handle(image);
    struct elf_symbols symbols = symbols_of(elf);
    bool found = false;
    GElf_Sym symbol;
    for (int i = 1; !found && gelf_getsym(symbols.data, i, &symbol); i++)
        found = symbol.st_shndx != SHN_UNDEF && !symbol.st_size &&
                same_string(name_of(&symbols, &symbol), name);
    if (found)
        *address = symbol.st_value;
    elf_end(elf);
    return found;
}

/* A section of the file. */
struct placement {
    const char *name; /* NULL unless it is code that the file holds */
    uint64_t size;
    uint64_t by_rule;     /* its address, or 0 where that method does not tell */
    uint64_t by_kallsyms; /* the same, before the slide */
};

typedef ARRAY(struct placement) placements;

/* The loader gives these a size of its own, which moves whatever follows. */
static bool is_filled_by_loader(const char *name, const GElf_Shdr *header)
{
    return header->sh_type == SHT_NOBITS || starts_with(name, ".plt") ||
           same_string(name, ".stubs") || same_string(name, ".text.ftrace_trampoline");
}

/* Code that stays is packed from the module's start, in the order of the file. */
static void place_by_rule(Elf *elf, uint16_t machine, uint64_t start, placements *sections)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names))
        return;
    /* s390 puts its GOT and PLT first; perf has recorded the address after them since 5.3. */
    uint64_t next = machine == EM_S390 && start % PAGE == 0 ? 0 : start;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || (~header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)))
            continue;
        /* Initialisation code is allocated apart and then freed, except on ppc64. */
        if (starts_with(name, ".init") && machine != EM_PPC64)
            continue;
        if (is_filled_by_loader(name, &header)) {
            next = 0;
            continue;
        }
        uint64_t alignment = MAX(header.sh_addralign, 1);
        uint64_t address = next + (alignment - next % alignment) % alignment;
        *array_at(sections, elf_ndxscn(section)) =
            (struct placement){name, header.sh_size, next ? address : 0, 0};
        next = next ? address + header.sh_size : 0;
    }
}

/* A name that several lines of kallsyms have tells nothing. */
static const struct kallsyms_line repeated;

static struct table lines_by_name(const struct loaded_module *module)
{
    struct table table = {0};
    for (size_t i = 0; i < module->lines->lines.count; i++) {
        const struct kallsyms_line *line = &module->lines->lines.items[i];
        struct span name = kallsyms_name(module->kallsyms, line);
        uint64_t hash = hash_bytes(name.data, name.size);
        if (kallsyms_is_code(line))
            table_put(&table, hash, (void *)(table_get(&table, hash) ? &repeated : line));
    }
    return table;
}

struct file_function {
    const struct kallsyms_line *line; /* NULL if the file has several of the name */
    size_t section;
    uint64_t offset;
};

/* The file's functions that kallsyms lists too, by name. They live in `arena`. */
static struct table functions_in_both(Elf *elf, uint16_t machine,
                                      const struct loaded_module *module, struct arena *arena)
{
    struct table lines = lines_by_name(module);
    struct table functions = {0};
    struct elf_symbols symbols = symbols_of(elf);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(symbols.data, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        uint64_t hash = hash_string(name_of(&symbols, &symbol));
        const struct kallsyms_line *line = table_get(&lines, hash);
        if (!line || line == &repeated)
            continue;
        uint64_t thumb_bit = machine == EM_ARM ? symbol.st_value & 1 : 0;
        struct file_function function = {table_get(&functions, hash) ? NULL : line, symbol.st_shndx,
                                         symbol.st_value - thumb_bit};
        table_put(&functions, hash, arena_copy(arena, &function, sizeof function));
    }
    table_free(&lines);
    return functions;
}

/* False if no function is in both, or if two of a section disagree about its address. */
static bool place_by_kallsyms(Elf *elf, uint16_t machine, const struct loaded_module *module,
                              placements *sections)
{
    struct arena arena = {0};
    struct table functions = functions_in_both(elf, machine, module, &arena);
    bool agrees = functions.count > 0;
    const struct file_function *function;
    for (size_t at = 0; (function = table_next(&functions, &at));) {
        if (!function->line || function->section >= sections->count)
            continue;
        struct placement *section = &sections->items[function->section];
        uint64_t address = function->line->address - function->offset;
        agrees &= !section->name || !section->by_kallsyms || section->by_kallsyms == address;
        section->by_kallsyms = address;
    }
    table_free(&functions);
    arena_free(&arena);
    return agrees;
}

/* The first section that both methods place settles a guessed slide. */
static void settle_slide(struct loaded_module *module, const placements *sections)
{
    for (size_t i = 0; i < sections->count && module->slide_is_guessed; i++) {
        const struct placement *section = &sections->items[i];
        uint64_t slide = section->by_rule - section->by_kallsyms;
        if (section->name && section->by_rule && section->by_kallsyms && slide % PAGE == 0) {
            module->slide = slide;
            module->slide_is_guessed = false;
        }
    }
}

bool module_lay_out(const struct elf_image *image, struct loaded_module *module,
                    module_sections *sections, struct arena *arena)
{
    Elf *elf = elf_image_new_handle(image);
    uint16_t machine = elf_image_facts(image)->machine;
    placements all = {0};
    place_by_rule(elf, machine, module->start, &all);
    bool agrees = !module->lines || place_by_kallsyms(elf, machine, module, &all);
    if (agrees)
        settle_slide(module, &all);
    array_each (section, &all) {
        bool is_listed = agrees && section->by_kallsyms;
        uint64_t address = is_listed ? section->by_kallsyms + module->slide : section->by_rule;
        if (section->name && section->size && address >= module->start && address < module->end)
            array_push(sections, (struct module_section){arena_string(arena, section->name),
                                                         address, section->size});
    }
    array_free(&all);
    elf_end(elf);
    return agrees;
}
