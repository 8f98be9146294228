/* Files that are mapped as code without being ELF, as under Wine, .NET or Android. */
#pragma once

#include "base/reader.h"

/* Such as "a PE file". NULL for ELF, for what may be left of it, and for unknown bytes. */
const char *other_format(struct span bytes);
/* Whether the bytes start as ELF does, or are what a crash leaves: too few, or zeros. */
bool may_be_elf(struct span bytes);
