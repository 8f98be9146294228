/* Reading A32 and Thumb instructions, for struct arch_unwinding. */
#pragma once

#include "arch/unwinding.h"

enum { ARM_SP = 13, ARM_LR = 14, ARM_PC = 15 };

struct frame_effect arm_decode(struct code_point code);
bool arm_follows_call(struct code_point code);
bool arm_looks_like_thumb(struct code_point code);
int arm_pushed_in_plt(struct code_point plt);
