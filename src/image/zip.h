/* The members of a zip archive that are stored uncompressed, and so can be mapped, as in an APK. */
#pragma once

#include "base/reader.h"

struct zip_member {
    struct span name;
    uint64_t offset; /* of its bytes, in the archive */
    struct span bytes;
};

/* Whether it is a zip archive with such a member that is an ELF file. */
bool zip_holds_elf(struct span archive);
/* The member that holds the byte at `offset`. */
bool zip_member_at(struct span archive, uint64_t offset, struct zip_member *member);
bool zip_member_named(struct span archive, const char *name, struct zip_member *member);
