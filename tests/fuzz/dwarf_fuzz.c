/*
 * An ELF file's DWARF, after placing if it is relocatable. The file is also its own dwz, .dwo and
 * .dwp file, which an object built with -gsplit-dwarf=single is by design.
 */
#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "debuginfo/debug_info.h"
#include "fuzz/fuzz.h"
#include "image/elf_place.h"
#include "image/elf_symbols.h"

enum { TEXT = 0x1000, PROBED = 0x200, STEP = 7 };

/* Keeps the reads that the sanitizer is to check. */
static volatile uint64_t touched;

static const struct file *find_itself(void *context, enum debug_companion kind, const char *path,
                                      const struct build_id *id)
{
    (void)kind, (void)path, (void)id;
    return context;
}

static void probe_variables(struct debug_info *info, const struct elf_image *image)
{
    struct symbol_table symbols = {0};
    AUTO_TEXT struct text path = {0};
    elf_symbols_collect(&symbols, image, SHT_SYMTAB, image);
    for (size_t i = 0; i < MIN(symbols.symbols.count, PROBED / STEP); i++) {
        const struct symbol *symbol = &symbols.symbols.items[i];
        for (uint64_t offset = 0; symbol->is_data && offset < MIN(symbol->size, 64); offset += STEP)
            if (debug_info_member(info, symbol, offset, &path).offset > offset)
                abort();
    }
    symbol_table_free(&symbols);
}

static void probe(struct debug_info *info)
{
    for (uint64_t address = TEXT; address < TEXT + PROBED; address += STEP) {
        struct source_position positions[3];
        size_t count = debug_info_positions(info, address, positions, COUNT_OF(positions));
        for (size_t i = 0; i < count; i++) {
            if ((i == count - 1) != !positions[i].function)
                abort();
            touched += positions[i].function ? hash_string(positions[i].function) : 0;
            touched += positions[i].file ? hash_string(positions[i].file) : 0;
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct section_place places[] = {{".text", TEXT}, {".text.leaf", TEXT + PROBED / 2}};
    struct file *original = file_borrow("input", (struct span){data, size});
    struct file *placed = elf_place(original, places, COUNT_OF(places), NULL);
    struct file *file = placed ? placed : original;
    struct elf_image *image = elf_image_open(file, NULL);
    struct debug_info *info =
        image ? debug_info_open(image, (struct companion_finder){find_itself, file}) : NULL;
    if (info) {
        probe(info);
        probe_variables(info, image);
    }
    debug_info_close(info);
    elf_image_close(image);
    file_close(placed);
    file_close(original);
    return 0;
}
