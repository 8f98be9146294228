#include "debuginfo/go_positions.h"

size_t go_positions(const struct go_table *table, uint64_t address,
                    struct source_position *positions, size_t capacity)
{
    struct go_function function;
    if (!capacity || !go_function_at(table, address, &function))
        return 0;
    for (size_t count = 0;;) {
        struct go_position found;
        bool is_inlined = go_position_at(table, &function, &address, &found);
        positions[count] = (struct source_position){is_inlined ? found.function : NULL, found.file,
                                                    found.line, .start_line = found.start_line};
        if (!is_inlined)
            return count || found.file ? count + 1 : 0;
        count += count < capacity - 1;
    }
}
