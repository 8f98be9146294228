/* Functions of C libraries and runtimes that the unwinder must know by name. */
#pragma once

#include "resolve/frame.h"

/* It begins a process, a thread or a context, and may have no CFI to say so. `name` may be NULL. */
bool starts_a_stack(const char *name, bool is_return);
/* Why a stack ends `offset` bytes into the function whatever its CFI says, or REASON_NONE. */
enum reason end_in_go_runtime(const struct function *function, size_t offset);
/* It sets up no frame pointer, but runs in the frame of the function that it interprets. */
bool runs_in_frame_of_caller(const struct function *function);
