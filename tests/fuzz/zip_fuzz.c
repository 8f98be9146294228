/* A zip archive. A member that is found must lie within it. */
#include "fuzz.h"
#include "image/zip.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span archive = {data, size};
    struct zip_member member;
    zip_holds_elf(archive);
    zip_member_named(archive, "lib/a.so", &member);
    for (size_t offset = 0; offset < size; offset += size / 16 + 1)
        if (zip_member_at(archive, offset, &member) &&
            (member.bytes.data != data + member.offset || member.bytes.size > size - member.offset))
            abort();
    return 0;
}
