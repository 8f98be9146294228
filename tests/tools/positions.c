/*
 * Prints the inline chain of each address on standard input, as `llvm-symbolizer --no-demangle
 * --output-style=GNU -a` does, but with no name for the real function.
 * Usage: positions FILE [SECTION=ADDRESS...]
 */
#include "base/array.h"
#include "debuginfo/debug_info.h"
#include "image/elf_place.h"

#include <inttypes.h>
#include <stdio.h>

struct opened {
    const char *program;
    ARRAY(struct file *) files;
};

static struct file *keep(struct opened *opened, struct file *file)
{
    array_push(&opened->files, file);
    return file;
}

static const struct file *find_companion(void *context, enum debug_companion kind, const char *path,
                                         const struct build_id *id)
{
    (void)id;
    struct opened *opened = context;
    AUTO_FREE char *package = memory_format("%s.dwp", opened->program);
    return keep(opened, file_load(kind == COMPANION_DWP ? package : path, NULL));
}

static struct file *place(const struct file *object, char **arguments, size_t count,
                          struct error *error)
{
    AUTO_FREE struct section_place *places = memory_new(count, sizeof *places);
    for (size_t i = 0; i < count; i++) {
        places[i].name = strsep(&arguments[i], "=");
        places[i].address = arguments[i] ? strtoull(arguments[i], NULL, 16) : 0;
    }
    return elf_place(object, places, count, error);
}

static void print_positions(struct debug_info *info)
{
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoull(line, NULL, 16);
        struct source_position positions[256];
        size_t count = debug_info_positions(info, address, positions, COUNT_OF(positions));
        printf("0x%" PRIx64 "\n%s", address, count ? "" : "\n??:0\n");
        for (const struct source_position *at = positions; at < positions + count; at++)
            printf("%s\n%s:%" PRIu32 "\n", at->function ? at->function : "",
                   at->file ? at->file : "??", at->line);
    }
    const char *detail;
    enum reason problem = debug_info_problem(info, &detail);
    if (problem)
        fprintf(stderr, "%s: %s\n", reason_word(problem), detail);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    struct error error = {.message = "the file has no DWARF"};
    struct opened opened = {.program = argv[1]};
    const struct file *file = keep(&opened, file_load(argv[1], &error));
    if (file && argc > 2)
        file = keep(&opened, place(file, argv + 2, (size_t)argc - 2, &error));
    struct elf_image *image = file ? elf_image_open(file, &error) : NULL;
    struct debug_info *info =
        image ? debug_info_open(image, (struct companion_finder){find_companion, &opened}) : NULL;
    int status = !info;
    if (info)
        print_positions(info);
    else
        fprintf(stderr, "%s\n", error.message);
    debug_info_close(info);
    if (image)
        elf_image_close(image);
    array_each (each, &opened.files)
        file_close(*each);
    array_free(&opened.files);
    return status;
}
