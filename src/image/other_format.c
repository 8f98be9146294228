#include "image/other_format.h"

#include "base/memory.h"

#include <elf.h>

static bool begins_with(struct span bytes, const char *magic, size_t size)
{
    return bytes.size >= size && memcmp(bytes.data, magic, size) == 0;
}

const char *other_format(struct span bytes)
{
    static const struct {
        const char *magic;
        size_t size;
        const char *name;
    } formats[] = {
        {"MZ", 2, "a PE file"},
        {"\xcf\xfa\xed\xfe", 4, "a Mach-O file"},
        {"\xce\xfa\xed\xfe", 4, "a Mach-O file"},
        {"\xfe\xed\xfa", 3, "a Mach-O file"},
        {"\xca\xfe\xba\xbe", 4, "a universal Mach-O or Java class file"},
        {"#!", 2, "a script"},
        {"PK\3\4", 4, "a zip archive"},
        {"!<arch>\n", 8, "an ar archive"},
        {"\0asm", 4, "a WebAssembly module"},
        {"dex\n", 4, "a Dalvik file"},
        {"vdex", 4, "a Dalvik file"},
        {"BC\xc0\xde", 4, "LLVM bitcode"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (begins_with(bytes, formats[i].magic, formats[i].size))
            return formats[i].name;
    return NULL;
}

bool may_be_elf(struct span bytes)
{
    return bytes.size < SELFMAG || begins_with(bytes, ELFMAG, SELFMAG) ||
           begins_with(bytes, "\0\0\0\0", SELFMAG);
}
