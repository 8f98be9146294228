/* The value of --itrace. */
#pragma once

#include "base/error.h"
#include "hwtrace/trace.h"

enum { ITRACE_DEPTH_LIMIT = 1024 };

struct itrace {
    bool branches;
    uint32_t branch_filter; /* FLOW_ bits, one of which a branch must have; 0: any branch */
    uint64_t period;        /* instructions for each sample; 0: no such samples */
    uint32_t chain_length;  /* 0: no call chains */
    uint32_t history_length;
    bool errors;
    bool timeless;
    bool trust_timestamps;
};

bool itrace_parse(const struct trace_options *options, struct itrace *itrace, struct error *error);
