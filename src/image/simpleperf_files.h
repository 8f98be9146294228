/* The symbols that Android's simpleperf writes into a recording, for each file with samples. */
#pragma once

#include "base/arena.h"
#include "base/reader.h"
#include "image/symbols.h"

enum simpleperf_kind {
    SIMPLEPERF_KERNEL,
    SIMPLEPERF_MODULE,
    SIMPLEPERF_ELF,
    SIMPLEPERF_DEX,
    SIMPLEPERF_MAP
};

struct simpleperf_file {
    const char *path;
    uint64_t kind;
    uint64_t first_address; /* of its code, as linked */
    uint64_t first_offset;  /* of that address: in an ELF file, or in a module's memory */
    bool has_offset;        /* old versions leave it out */
    struct symbol_table symbols;
};

/* Zeroed memory is an empty list. */
struct simpleperf_files {
    ARRAY(struct simpleperf_file) list;
    struct arena names;
};

/* Adds the files of either feature section, up to any damage. */
void simpleperf_files_read(struct simpleperf_files *files, struct span feature, bool is_protobuf);
void simpleperf_files_free(struct simpleperf_files *files);
