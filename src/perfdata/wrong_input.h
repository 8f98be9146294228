/* What to say of a file that is not a recording. */
#pragma once

#include "base/error.h"
#include "base/reader.h"

/* Fails, saying what a file with this `start` seems to be, and what to do. */
bool refuse_wrong_input(const char *name, struct span start, struct error *error);
