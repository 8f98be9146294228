/* The code and source lines of BPF programs, from the BPF_PROG_INFO and BPF_BTF features. */
#pragma once

#include "base/array.h"
#include "base/reader.h"

/* Strings are raw, and point into the recording. */
struct bpf_line {
    uint64_t address;
    const char *file; /* NULL without BTF */
    const char *text; /* the same */
    uint32_t number;
    uint32_t order; /* in the program's table */
};

/* A program's main function, listed under each of its two tags, or one of its subprograms. */
struct bpf_function {
    uint64_t address;
    struct span code;
    uint64_t tag; /* as its name spells it; 0 if not recorded */
    size_t first_line;
    size_t line_count;
};

/* Zeroed memory has no programs. It does not change once parsed. */
struct bpf_info {
    ARRAY(struct bpf_function) functions; /* by address */
    ARRAY(struct bpf_line) lines;         /* by program, then by address */
    size_t damaged_count;                 /* of programs and BTF entries that were left out */
};

/* Takes the bodies of the two features, which must outlive `info`. */
void bpf_info_parse(struct bpf_info *info, struct span programs, struct span btf, bool big_endian);
void bpf_info_free(struct bpf_info *info);

/* The function that a KSYMBOL record announces, or NULL. Addresses are reused: all three count. */
const struct bpf_function *bpf_info_function(const struct bpf_info *info, uint64_t address,
                                             uint64_t size, const char *name);
/* The line of the instruction at `address`, or NULL. */
const struct bpf_line *bpf_info_line(const struct bpf_info *info,
                                     const struct bpf_function *function, uint64_t address);
