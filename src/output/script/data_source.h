/* A sample's data_src word (union perf_mem_data_src), in words. */
#pragma once

#include "base/text.h"

void add_data_source(struct text *out, uint64_t source);
