/* What is open in an outline, and where its cursor is, in a form that fits another profile's. */
#pragma once

#include "tui/outline.h"

/* A line goes by a hash of its text, and of that of the lines above it in the tree. */
struct outline_memory {
    struct table open;
    uint64_t line;
    uint64_t row; /* of that line */
    size_t at;
};

struct outline_memory outline_remember(const struct outline *outline, size_t at);
/* For an outline with nothing open. Lists it, frees the memory, and returns the cursor's line. */
size_t outline_restore(struct outline *outline, struct outline_memory *memory);
