/* The kernel's entry points for interrupts and exceptions. */
#pragma once

#include <stdbool.h>

/*
 * Whether the next address in a call chain, after one in the kernel function `name`, is that of an
 * interrupted instruction. It is then no return address, and may be a function's very first.
 */
bool kernel_is_interrupt_entry(const char *name);
