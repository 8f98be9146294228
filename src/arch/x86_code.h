/* Reading the instructions that x86-64 and i386 share, for struct arch_unwinding. */
#pragma once

#include "arch/unwinding.h"

bool x86_follows_call(struct code_point code);
bool x86_sets_frame_pointer(struct code_point function);
int x86_pushed_in_plt(struct code_point plt);
int x86_pushed_outside_frame(struct code_point function);
struct frame_effect x86_64_decode(struct code_point code);
struct frame_effect i386_decode(struct code_point code);
