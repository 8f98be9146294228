#include "image/kernel_elf.h"

#include "base/text.h"
#include "image/elf_symbols.h"

#include <elf.h>

enum { PAGE = 4096 };

bool vmlinux_mark(const struct elf_image *image, const char *name, uint64_t *address)
{
    struct elf_symbols symbols = elf_symbols_of_type(image, SHT_SYMTAB);
    /* Marks are global, and global symbols come last. */
    for (size_t i = symbols.count; i-- > 1;) {
        struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        if (!symbol.size && symbol.value && same_string(symbol.name, name)) {
            *address = symbol.value;
            return true;
        }
    }
    return false;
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
static bool is_filled_by_loader(const struct elf_section_header *header)
{
    return starts_with(header->name, ".plt") || same_string(header->name, ".stubs") ||
           same_string(header->name, ".ftrace.tramp") ||
           same_string(header->name, ".text.ftrace_trampoline");
}

/* The options of a module's kernel are words of its version string; without one, most can. */
static bool can_be_unloaded(const struct elf_image *image)
{
    static const char key[] = "vermagic=";
    static const char option[] = " mod_unload";
    const struct elf_section_header *info = elf_image_header(image, ".modinfo");
    const uint8_t *version = info && info->bytes.size
                                 ? memmem(info->bytes.data, info->bytes.size, key, strlen(key))
                                 : NULL;
    if (!version)
        return true;
    size_t size =
        strnlen((const char *)version, info->bytes.size - (size_t)(version - info->bytes.data));
    return memmem(version, size, option, strlen(option));
}

/* Code that stays is packed from the module's start, in the order of the file. */
static void place_by_rule(const struct elf_image *image, uint64_t start, placements *sections)
{
    uint16_t machine = elf_image_facts(image)->machine;
    /* s390 puts its GOT and PLT first; all but old versions of perf record the address after. */
    uint64_t next = machine == EM_S390 && start % PAGE == 0 ? 0 : start;
    bool keeps_exit_code = can_be_unloaded(image);
    size_t count;
    const struct elf_section_header *headers = elf_image_headers(image, &count);
    for (size_t i = 0; i < count; i++) {
        const struct elf_section_header *header = &headers[i];
        /* Initialisation code is allocated apart and then freed, except on ppc64. So is exit code
         * that can never run. */
        if ((~header->flags & (SHF_ALLOC | SHF_EXECINSTR)) ||
            (starts_with(header->name, ".init") && machine != EM_PPC64) ||
            (starts_with(header->name, ".exit") && !keeps_exit_code))
            continue;
        if (is_filled_by_loader(header)) {
            next = 0;
            continue;
        }
        uint64_t alignment = MAX(header->alignment, 1);
        uint64_t address = next ? next + (alignment - next % alignment) % alignment : 0;
        *array_at(sections, i) = (struct placement){header->name, header->size, address, 0};
        next = next ? address + header->size : 0;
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
static struct table functions_in_both(const struct elf_image *image,
                                      const struct loaded_module *module, struct arena *arena)
{
    struct table lines = lines_by_name(module);
    struct table functions = {0};
    struct elf_symbols symbols = elf_symbols_of_type(image, SHT_SYMTAB);
    for (size_t i = 1; i < symbols.count; i++) {
        struct elf_symbol symbol = elf_symbol_at(&symbols, i);
        if (symbol.type != STT_FUNC)
            continue;
        uint64_t hash = hash_string(symbol.name);
        const struct kallsyms_line *line = table_get(&lines, hash);
        if (!line || line == &repeated)
            continue;
        uint64_t thumb_bit = elf_image_facts(image)->machine == EM_ARM ? symbol.value & 1 : 0;
        struct file_function function = {table_get(&functions, hash) ? NULL : line, symbol.section,
                                         symbol.value - thumb_bit};
        table_put(&functions, hash, arena_copy(arena, &function, sizeof function));
    }
    table_free(&lines);
    return functions;
}

/* False if no function is in both, or if two of a section disagree about its address. */
static bool place_by_kallsyms(const struct elf_image *image, const struct loaded_module *module,
                              placements *sections)
{
    struct arena arena = {0};
    struct table functions = functions_in_both(image, module, &arena);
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
    placements all = {0};
    place_by_rule(image, module->start, &all);
    bool agrees = !module->lines || place_by_kallsyms(image, module, &all);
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
    return agrees;
}
