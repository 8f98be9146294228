/* Mappings, and the identity of what they map. All of it is immutable. */
#pragma once

#include "base/build_id.h"

#include <stdatomic.h>

enum backing_kind {
    BACKING_FILE,
    BACKING_VDSO,
    BACKING_ANONYMOUS, /* also the heap, stacks, memfd and System V memory */
    BACKING_SPECIAL,   /* [vsyscall], [sigpage], [vectors] and the like */
    BACKING_KERNEL,
    BACKING_MODULE,
    BACKING_ENTRY_TRAMPOLINE, /* x86-64; the offset is the address of the original */
    BACKING_BPF,              /* KSYMBOL records: the path is the symbol's name */
    BACKING_OUT_OF_LINE,
};

/* What the recording says of the thing mapped. Equal facts share one, except in KSYMBOL. */
struct backing {
    enum backing_kind kind;
    const char *path;  /* raw, as recorded */
    const char *shown; /* the same, printable */
    struct build_id build_id;
    bool build_id_from_table; /* read by path when recording ended, rather than at the mmap */
    bool has_inode;
    bool is_32_bit; /* a vdso mapped below 4 GiB */
    uint32_t major;
    uint32_t minor;
    uint64_t inode;
    uint64_t generation;
    int32_t guest_pid; /* 0: the host */
    uint64_t hash;     /* of a file's facts above; the same in every pass */

    /* Of the first mapping: a task through whose root the file may be reached, and when. */
    int32_t first_pid;
    uint64_t first_start;
    uint64_t first_end;
    uint64_t first_time;

    /* The resolver's slots for what it made of this. */
    _Atomic(void *) resolved;
    atomic_schar first_samples_fit; /* 1 or -1, once tested */
};

/*
 * As recorded. A later mapping may have hidden parts of it: see struct region. It lives as long as
 * the view that it is in, and its backing as long as the space.
 */
struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* of the kernel: the address of its reference symbol */
    uint64_t time;
    struct backing *backing;
    /* Of anonymous code: the file's executable mapping that it overlapped, wholly or in part. */
    const struct mapping *replaced;
    uint32_t flags; /* MAP_..., in the target's numbering */
    bool executable;
    bool writable;
    bool is_program; /* of the first file with code that the process mapped after exec */
};

static inline uint64_t mapping_file_offset(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->offset;
}
