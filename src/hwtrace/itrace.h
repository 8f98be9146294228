/* The value of --itrace. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { ITRACE_DEPTH_LIMIT = 1024 };

enum period_unit { PERIOD_INSTRUCTIONS, PERIOD_TICKS, PERIOD_NANOSECONDS };

struct itrace {
    uint64_t letters; /* see itrace_has() */
    bool is_default;  /* the user chose no kind of sample */
    bool branches;
    uint32_t branch_filter; /* FLOW_ bits, one of which a branch must have; 0: any branch */
    uint64_t period;        /* between samples of instructions or cycles; 0: no such samples */
    enum period_unit unit;
    bool period_given;
    uint32_t chain_length; /* 0: no call chains */
    uint32_t history_length;
    uint32_t added_chain_length; /* these two are for the recording's own samples */
    uint32_t added_history_length;
    bool hides_overflows;
    bool hides_losses;
    bool logs_to_output;
    unsigned quickness; /* how many times `q` was given */
    uint64_t skipped;   /* samples to leave out at the start */
};

static inline uint64_t itrace_bit(char letter)
{
    return UINT64_C(1) << (letter & 63);
}

static inline bool itrace_has(const struct itrace *itrace, char letter)
{
    return itrace->letters & itrace_bit(letter);
}

/* `text` may be NULL. If it asks for no kind of sample, `defaults` is added to it. */
bool itrace_parse(const char *text, const char *defaults, struct itrace *itrace,
                  struct error *error);
