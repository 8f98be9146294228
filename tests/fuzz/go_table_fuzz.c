/* An ELF file with Go's function table. */
#include "debuginfo/go_positions.h"
#include "fuzz.h"
#include "stack_machine.h"
#include "unwind/go_frames.h"

enum { FUNCTIONS_TO_VISIT = 32 };

static void visit(const struct go_table *table, uint64_t address, const struct arch *arch,
                  struct span stack)
{
    struct source_position positions[4];
    go_positions(table, address, positions, COUNT_OF(positions));
    struct rule_draft draft;
    if (go_rule(table, arch->unwinding, address, &draft))
        apply_draft(&draft, arch, stack, table->big_endian);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(file_close_variable) struct file *file = file_borrow("input", (struct span){data, size});
    struct elf_image *image = elf_image_open(file, NULL);
    struct go_table table;
    if (image && go_table_open(&table, image)) {
        struct symbol_table symbols = {0};
        go_table_collect(&table, &symbols);
        symbol_table_finish(&symbols);
        for (size_t i = 0; i < MIN(symbols.symbols.count, (size_t)FUNCTIONS_TO_VISIT); i++) {
            const struct symbol *symbol = &symbols.symbols.items[i];
            for (uint8_t part = 0; part < 4; part++)
                visit(&table, symbol->start + symbol->size / 4 * part, selected_arch(part),
                      file->bytes);
        }
        symbol_table_free(&symbols);
    }
    elf_image_close(image);
    return 0;
}
