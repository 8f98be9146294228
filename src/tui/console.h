/* The terminal as a device: whether it will do, and putting it back at a fatal signal. */
#pragma once

#include "base/error.h"

#include <stdio.h>

bool console_is_usable(struct error *why);

/* Before ncurses starts, so that it adds no handlers of its own. Returns the keyboard, or NULL. */
FILE *console_take(struct error *error);
void console_release(FILE *keyboard);
