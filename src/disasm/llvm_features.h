/* What to ask of LLVM, so that it decodes every standard instruction that it knows. */
#pragma once

#include "base/text.h"

/* `version` is LLVM's major one. */
const char *llvm_cpu(uint16_t machine, unsigned version);
/* Adds a list such as "+v,+zba". */
void llvm_add_features(struct text *list, uint16_t machine, unsigned version);
