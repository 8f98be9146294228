/* A small ELF core of the kernel code that was read from /proc/kcore. */
#pragma once

#include "locate/locate.h"

struct file *core_copy(const struct candidate *live);
