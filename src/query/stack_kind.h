/* A letter for each kind of frame, for the column stack_kind. Unnamed code has the capital. */
#pragma once

#include "resolve/object.h"

enum { INLINED_LETTER = 'i' };

/* The first that fits a frame is its kind. */
static const struct frame_kind {
    char letter;
    char mark;
    enum object_kind object; /* OBJECT_FILE and OBJECT_KERNEL stand for any other */
} frame_kinds[] = {
    {'m', 'k', OBJECT_MODULE}, {'b', 'k', OBJECT_BPF},  {'k', 'k', OBJECT_KERNEL},
    {'g', 'g', OBJECT_KERNEL}, {'v', 'u', OBJECT_FILE}, {'h', 'H', OBJECT_FILE},
    {'j', '.', OBJECT_JIT},    {'n', '.', OBJECT_NONE}, {'u', '.', OBJECT_FILE},
};
