/* The input is the byte order, the 16-bit size of the BPF_BTF feature, that, and BPF_PROG_INFO. */
#include "base/table.h"
#include "fuzz.h"
#include "image/bpf_info.h"

static volatile uint64_t sink;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader input = reader_of((struct span){data, size}, false);
    bool big_endian = read_u8(&input) & 1;
    struct span btf = read_span(&input, read_u16(&input));
    struct bpf_info info = {0};
    bpf_info_parse(&info, read_span(&input, input.left), btf, big_endian);

    array_each (function, &info.functions) {
        sink = hash_bytes(function->code.data, function->code.size);
        bpf_info_function(&info, function->address, function->code.size, "bpf_prog_01_name");
        const struct bpf_line *line =
            bpf_info_line(&info, function, function->address + function->code.size - 1);
        if (line && line->file)
            sink = hash_string(line->file);
        if (line && line->text)
            sink = hash_string(line->text);
    }
    bpf_info_free(&info);
    return 0;
}
