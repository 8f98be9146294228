/* The running kernel's /proc/kcore, which is read piecemeal, and a note of what was read. */
#pragma once

#include "locate/search.h"

struct byte_range {
    uint64_t offset;
    uint64_t size;
};

struct live_core {
    int descriptor;
    struct file *headers;
    bool keeps_reads;
    struct lock lock;
    ARRAY(struct byte_range) reads;
};

void search_live_core(struct search_state *search, const char *path);
void live_core_close(struct live_core *core);
