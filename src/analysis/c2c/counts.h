/* The kinds of memory access that c2c counts. One access is of several kinds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum access_kind {
    ACCESS_ANY,
    ACCESS_LOCKED,
    ACCESS_BLOCKED_BY_DATA,
    ACCESS_BLOCKED_BY_ADDRESS,
    ACCESS_UNMAPPED,
    ACCESS_UNPARSED, /* neither a load nor a store */
    LOAD_ANY,
    LOAD_NO_ADDRESS,
    LOAD_UNCACHED,
    LOAD_IO,
    LOAD_MISS,
    LOAD_FILL_BUFFER,
    LOAD_L1,
    LOAD_L2,
    LOAD_LLC,
    LOAD_LOCAL_HITM,
    LOAD_REMOTE_HITM,
    LOAD_LOCAL_PEER,
    LOAD_REMOTE_PEER,
    LOAD_UNCONTENDED, /* none of those four */
    LOAD_REMOTE_HIT,
    LOAD_LOCAL_RAM,
    LOAD_REMOTE_RAM,
    LOAD_EXCLUSIVE,
    LOAD_SHARED,
    STORE_ANY,
    STORE_NO_ADDRESS,
    STORE_UNCACHED,
    STORE_L1_HIT,
    STORE_L1_MISS,
    STORE_NO_LEVEL,
    ACCESS_KIND_COUNT
};

/* A set of kinds has a bit for each. */
#define KIND(kind) (UINT32_C(1) << (kind))
#define KINDS_HITM (KIND(LOAD_LOCAL_HITM) | KIND(LOAD_REMOTE_HITM))
#define KINDS_PEER (KIND(LOAD_LOCAL_PEER) | KIND(LOAD_REMOTE_PEER))

struct access_counts {
    uint64_t samples[ACCESS_KIND_COUNT];
    uint64_t cycles[ACCESS_KIND_COUNT];
};

uint32_t access_kinds(uint64_t data_source, bool has_address, bool is_mapped);
void access_counts_add(struct access_counts *counts, uint32_t kinds, uint64_t samples,
                       uint64_t cycles);
/* The sum over those kinds. */
uint64_t access_count(const struct access_counts *counts, uint32_t kinds);
