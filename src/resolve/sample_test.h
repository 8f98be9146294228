/*
 * Lets samples test the code that is said to have run: a return address follows a call, and a
 * sampled address starts an instruction. Each distinct address adds its weight for or against.
 */
#pragma once

#include "arch/arch.h"
#include "base/array.h"
#include "base/reader.h"

/* An address that samples had, as it ran. */
struct sampled_address {
    uint64_t address;
    uint64_t time;   /* of the first sample that had it */
    bool is_return;  /* it was a caller in a call chain */
    uint64_t callee; /* if so, the address before it there; else 0 */
};

typedef ARRAY(struct sampled_address) sampled_address_list;

/* The code around one address. */
struct tested_code {
    const struct arch *arch;
    bool big_endian;
    struct span bytes; /* empty if the file has no code there */
    size_t offset;     /* of the address, in `bytes` */
    bool is_function;  /* `bytes` start with the function that has the address */
    bool is_thumb;
    bool is_patched; /* a kernel's, which rewrites its calls, jumps and no-ops */
};

enum misfit_kind { MISFIT_NO_CODE, MISFIT_INSIDE_INSTRUCTION, MISFIT_NO_CALL, MISFIT_AFTER_EXIT };

struct misfit {
    uint64_t address;
    enum misfit_kind kind;
};

/* Sums of weights, in tenths of a bit: above 0 speaks against the code, and below 0 for it. */
struct test_score {
    size_t count; /* of addresses that spoke for or against, and of the latter */
    size_t misfits;
    int64_t total;
    int64_t latest_run; /* the highest sum over the last addresses */
    int64_t worst_run;  /* the highest over any that came one after another */
};

enum { MISFITS_KEPT = 8 };

/* Zeroed memory is a test that has seen no address. */
struct sample_test {
    struct test_score sampled;
    struct test_score returns;
    size_t address_count; /* of those that spoke for or against */
    size_t misfit_count;
    struct misfit misfits[MISFITS_KEPT]; /* the first ones */
    uint64_t exit_time; /* of a module: when its exit function was first seen, or 0 */
};

enum test_verdict {
    TEST_CONTRADICTED,
    TEST_DOUBTFUL, /* more against than for: enough only where something else is amiss too */
    TEST_UNDECIDED,
    TEST_CONFIRMED,
};

/* What one address says of the code. */
struct address_weight {
    int weight;
    enum misfit_kind kind; /* if it speaks against it */
};

struct address_weight sample_test_weigh(const struct tested_code *code, bool is_return);
/* Give each distinct address once, in the order of time, so that a change of code shows. */
void sample_test_add(struct sample_test *test, struct address_weight weighed,
                     const struct sampled_address *sampled);
/* For an address that contradicts the code all by itself. */
void sample_test_refute(struct sample_test *test, struct misfit misfit);
enum test_verdict sample_test_verdict(const struct sample_test *test);

struct binary;
/* The code at a link-time address of an ELF file; empty, without an architecture, if unknown. */
struct tested_code tested_code_in_binary(struct binary *binary, uint64_t address, bool is_return);

/* Such as "is inside an instruction". */
const char *misfit_phrase(enum misfit_kind kind);
