/* The text of a map hint (--map-adjustment). */
#pragma once

#include "base/arena.h"
#include "image/elf_place.h"

enum hint_form {
    HINT_RANGE,    /* FILE@START,LENGTH[,OFFSET] */
    HINT_BASE,     /* FILE@BASE, which is `start` */
    HINT_SECTIONS, /* FILE@.text=ADDRESS[,.section=ADDRESS...] */
};

struct hint {
    const char *text; /* raw, as is `path`, with which it starts */
    const char *path;
    enum hint_form form;
    uint64_t start;
    uint64_t length;
    uint64_t offset;
    bool has_offset;
    struct section_place *sections;
    size_t section_count;

    bool has_pid;
    int32_t pid;
    uint64_t from;
    uint64_t until; /* the first moment that it no longer holds, or UINT64_MAX */
};

/* The hint's strings go in `arena`. The error says what is wrong, and does not quote the hint. */
bool hint_parse(struct hint *hint, struct span text, struct arena *arena, struct error *error);
