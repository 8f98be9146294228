/* An ELF file: its tables, symbols, stubs and compressed sections, and a copy without its DWARF. */
#include "analysis/pack/strip.h"
#include "fuzz.h"
#include "image/elf_symbols.h"
#include "image/plt.h"

static void read_names(const struct elf_image *image)
{
    struct symbol_table functions = {0};
    struct symbol_table stubs = {0};
    struct arena names = {0};
    elf_symbols_collect(&functions, image, SHT_SYMTAB, image);
    elf_symbols_collect(&functions, image, SHT_DYNSYM, image);
    symbol_table_finish(&functions);
    plt_collect(&stubs, &names, image, &functions);
    symbol_table_finish(&stubs);
    array_each (symbol, &functions.symbols) {
        uint64_t address = symbol->start + symbol->size / 2;
        const struct symbol *found = symbol_table_find(&functions, address);
        if (found && address - found->start >= found->size)
            abort();
        elf_image_bytes(image, address);
    }
    symbol_table_free(&functions);
    symbol_table_free(&stubs);
    arena_free(&names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct file *file = file_borrow("input", (struct span){data, size});
    struct elf_image *image = elf_image_open(file, NULL);
    if (image) {
        struct elf_section section;
        elf_image_section(image, ".debug_info", &section);
        read_names(image);
        file_close(strip_dwarf(file));
    }
    elf_image_close(image);
    file_close(file);
    return 0;
}
