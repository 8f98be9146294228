/* Runs a fuzz target on the files named, so that any compiler can replay seeds and findings. */
#include "base/file.h"
#include "base/memory.h"
#include "fuzz/fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct error error;
        struct file *file = file_load(argv[i], &error);
        if (!file) {
            fprintf(stderr, "%s\n", error.message);
            return 1;
        }
        /* On the heap, where the sanitizer sees a read past the end. */
        uint8_t *copy = memory_new(file->bytes.size, 1);
        memcpy(copy, file->bytes.data, file->bytes.size);
        LLVMFuzzerTestOneInput(copy, file->bytes.size);
        free(copy);
        file_close(file);
    }
    return argc > 1 ? 0 : 2;
}
