/* A sample's data_src word (union perf_mem_data_src): its bits, and perf's words for them. */
#pragma once

#include "base/text.h"

#define SOURCE_BIT(number) (UINT64_C(1) << (number))

#define SOURCE_LOAD SOURCE_BIT(1)
#define SOURCE_STORE SOURCE_BIT(2)
#define SOURCE_NO_LEVEL SOURCE_BIT(5)
#define SOURCE_HIT SOURCE_BIT(6)
#define SOURCE_MISS SOURCE_BIT(7)
#define SOURCE_L1 SOURCE_BIT(8)
#define SOURCE_FILL_BUFFER SOURCE_BIT(9)
#define SOURCE_L2 SOURCE_BIT(10)
#define SOURCE_L3 SOURCE_BIT(11)
#define SOURCE_LOCAL_RAM SOURCE_BIT(12)
#define SOURCE_REMOTE_RAM_1 SOURCE_BIT(13)
#define SOURCE_REMOTE_RAM_2 SOURCE_BIT(14)
#define SOURCE_REMOTE_CACHE_1 SOURCE_BIT(15)
#define SOURCE_REMOTE_CACHE_2 SOURCE_BIT(16)
#define SOURCE_IO SOURCE_BIT(17)
#define SOURCE_UNCACHED SOURCE_BIT(18)
#define SOURCE_SNOOP_UNKNOWN SOURCE_BIT(19)
#define SOURCE_SNOOP_NONE SOURCE_BIT(20)
#define SOURCE_SNOOP_HIT SOURCE_BIT(21)
#define SOURCE_SNOOP_HITM SOURCE_BIT(23)
#define SOURCE_SNOOPS (SOURCE_BIT(24) - SOURCE_BIT(19))
#define SOURCE_LOCKED SOURCE_BIT(25)
#define SOURCE_TLB_HIT SOURCE_BIT(27)
#define SOURCE_TLB_MISS SOURCE_BIT(28)
#define SOURCE_TLB_WALKER SOURCE_BIT(31)
#define SOURCE_LEVEL_NUMBER(number) ((uint64_t)(number) << 33)
#define SOURCE_REMOTE SOURCE_BIT(37)
#define SOURCE_SNOOP_PEER SOURCE_BIT(39)
#define SOURCE_BLOCKED_BY_DATA SOURCE_BIT(41)
#define SOURCE_BLOCKED_BY_ADDRESS SOURCE_BIT(42)
#define SOURCE_HOPS (SOURCE_BIT(46) - SOURCE_BIT(43))

enum level_number {
    LEVEL_L1 = 1,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_L4,
    LEVEL_IO = 10,
    LEVEL_ANY_CACHE,
    LEVEL_FILL_BUFFER,
    LEVEL_RAM,
    LEVEL_NOT_AVAILABLE = 15,
};

static inline unsigned source_level_number(uint64_t source)
{
    return (unsigned)(source >> 33) & 15;
}

void source_add_operation(struct text *out, uint64_t source);
void source_add_level(struct text *out, uint64_t source);
void source_add_snoop(struct text *out, uint64_t source);
void source_add_tlb(struct text *out, uint64_t source);
void source_add_locked(struct text *out, uint64_t source);
/* Each of its words has a space before it. */
void source_add_blocked(struct text *out, uint64_t source);
/* All of them, as `script` prints the word. */
void add_data_source(struct text *out, uint64_t source);
