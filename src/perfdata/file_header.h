/* The header of the file form, with its attrs and its table of features. */
#pragma once

#include "perfdata/container.h"

/* Reads the magic, and for the file form all that the header points to. Adds the first section. */
bool file_header_read(struct container *container, struct error *error);
