/* A jitdump: the code that a JIT loaded and moved, over time. Once read, any thread may use it. */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "base/notes.h"
#include "image/range_index.h"

/* One function at one address, from `time` until other code covers it. */
struct jit_code {
    uint64_t time;
    uint64_t start;
    uint64_t size;
    const char *name;       /* raw; NULL where code moved away */
    const uint8_t *bytes;   /* `size` of them, or NULL */
    uint64_t loaded_at;     /* `start` before any move */
    uint64_t record;        /* offsets in the file: of its load or move, */
    uint64_t line_record;   /* of its lines, or 0, */
    uint64_t unwind_record; /* and of its unwind data, or 0 */
};

/* Zeroed memory is an empty dump. */
struct jitdump {
    const struct file *file;
    bool big_endian;
    bool counts_cycles; /* its times are the processor's counter, not CLOCK_MONOTONIC */
    bool is_cut;        /* what followed its last whole record is lost */
    uint32_t machine;
    uint32_t header_size; /* 0 if it is no jitdump */
    size_t used_size;     /* up to the end of its last load or move */
    uint64_t line_bias;
    ARRAY(struct jit_code) codes; /* by time */
    struct range_index index;
};

struct jit_line {
    uint64_t offset; /* in the code; the line holds from here on */
    const char *file;
    uint32_t line;
    uint32_t position; /* in its record */
};

typedef ARRAY(struct jit_line) jit_line_list;

/* `file` must outlive the dump. Keeps every whole record, with a note of what is lost. */
void jitdump_read(struct jitdump *dump, const struct file *file, struct notes *notes);
void jitdump_free(struct jitdump *dump);

/* What lay at the address at that time, or NULL. */
const struct jit_code *jitdump_find(const struct jitdump *dump, uint64_t address, uint64_t time);
/* The times of the loads and moves at the address just up to `time` and just after it. */
void jitdump_changes_around(const struct jitdump *dump, uint64_t address, uint64_t time,
                            uint64_t *before, uint64_t *after);
/* The last code at the address, or NULL. `reused`: code of another name has been there too. */
const struct jit_code *jitdump_find_any_time(const struct jitdump *dump, uint64_t address,
                                             bool *reused);

/* By offset. The caller frees the list, whose paths are in the dump or in `arena`. */
jit_line_list jitdump_lines(const struct jitdump *dump, const struct jit_code *code,
                            struct arena *arena);
/* Empty if there is none. Its pointers are relative to `address`. */
struct span jitdump_eh_frame(const struct jitdump *dump, const struct jit_code *code,
                             uint64_t *address);
