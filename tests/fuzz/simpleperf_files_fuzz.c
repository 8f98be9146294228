/* The body of a feature section, read in both of its forms. */
#include "fuzz.h"
#include "image/simpleperf_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct simpleperf_files files = {0};
    simpleperf_files_read(&files, (struct span){data, size}, false);
    simpleperf_files_read(&files, (struct span){data, size}, true);
    array_each (file, &files.list)
        symbol_table_find(&file->symbols, file->first_address);
    simpleperf_files_free(&files);
    return 0;
}
