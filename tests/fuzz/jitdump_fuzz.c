/* A jitdump: every record, and the lines, unwind data and bytes of all that it loads. */
#include "base/memory.h"
#include "base/table.h"
#include "fuzz/fuzz.h"
#include "image/jitdump.h"

/* Keeps the reads that the sanitizer is to check. */
static volatile uint64_t touched;

static uint64_t use_code(const struct jitdump *dump, const struct jit_code *code)
{
    struct arena arena = {0};
    uint64_t address;
    struct span eh_frame = jitdump_eh_frame(dump, code, &address);
    uint64_t sum = hash_string(code->name) + (eh_frame.size ? eh_frame.data[eh_frame.size - 1] : 0);
    if (code->bytes && code->size)
        sum += code->bytes[code->size - 1];
    jit_line_list lines = jitdump_lines(dump, code, &arena);
    array_each (line, &lines)
        sum += line->file ? hash_string(line->file) : 0;
    array_free(&lines);
    arena_free(&arena);
    return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct file *file = file_borrow("jit-1.dump", (struct span){data, size});
    struct jitdump dump;
    jitdump_read(&dump, file, NULL);
    array_each (code, &dump.codes) {
        bool reused;
        jitdump_find_any_time(&dump, code->start, &reused);
        const struct jit_code *found = jitdump_find(&dump, code->start, code->time);
        if (found && (found->time > code->time || code->start - found->start >= found->size))
            abort();
        if (found)
            touched += use_code(&dump, found);
    }
    jitdump_free(&dump);
    file_close(file);
    return 0;
}
