/* A PE file. Whatever is made of it must be a sound ELF file. */
#include "fuzz.h"
#include "image/pe.h"
#include "resolve/leaf_exports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(file_close_variable) struct file *file = file_borrow("input", (struct span){data, size});
    AUTO(file_close_variable) struct file *elf = pe_as_elf(file);
    if (!elf)
        return 0;
    struct elf_image *image = elf_image_open(elf, NULL);
    if (!image)
        abort();
    struct symbol_table symbols = {0};
    elf_symbols_collect(&symbols, image, SHT_SYMTAB, image);
    collect_leaf_exports(&symbols, image);
    symbol_table_finish(&symbols);
    symbol_table_free(&symbols);
    elf_image_close(image);
    return 0;
}
