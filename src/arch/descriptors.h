/* The table of architectures, and what their files share. To add one: a file, and a line here. */
#pragma once

#include "arch/arch.h"
#include "arch/unwinding.h"
#include "base/memory.h"

#include <elf.h>

/* clang-format off */
#define EACH_ARCH(entry) \
    entry(x86_64) \
    entry(i386) \
    entry(arm64) \
    entry(arm) \
    entry(riscv64) \
    entry(ppc64) \
    entry(s390x) \
    entry(sparc64)
/* clang-format on */

#define DECLARE_ARCH(name) extern const struct arch arch_##name;
EACH_ARCH(DECLARE_ARCH)

/* The rule of 32-bit kernels, whose space begins `below` bytes under a configurable PAGE_OFFSET. */
enum address_side side_by_page_offset(uint64_t address, uint64_t kernel_start, uint64_t below);
