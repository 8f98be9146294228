/* The records of Arm's Statistical Profiling Extension: each describes one sampled operation. */
#pragma once

#include "base/reader.h"

/* Bits of the events packet. */
enum {
    SPE_L1D_ACCESS = 1 << 2,
    SPE_L1D_MISS = 1 << 3,
    SPE_TLB_ACCESS = 1 << 4,
    SPE_TLB_MISS = 1 << 5,
    SPE_NOT_TAKEN = 1 << 6,
    SPE_MISPREDICTED = 1 << 7,
    SPE_LLC_ACCESS = 1 << 8,
    SPE_LLC_MISS = 1 << 9,
    SPE_REMOTE_ACCESS = 1 << 10,
    SPE_IN_TRANSACTION = 1 << 16,
    SPE_L2_ACCESS = 1 << 19,
    SPE_L2_MISS = 1 << 20,
    SPE_MODIFIED = 1 << 21,
    SPE_RECENTLY_FETCHED = 1 << 22,
    SPE_SNOOPED = 1 << 23,
};

enum spe_class { SPE_OTHER, SPE_MEMORY, SPE_BRANCH };

/* Bits of `subclass`. */
enum {
    SPE_STORE = 1,
    SPE_CONDITIONAL = 1,
    SPE_INDIRECT = 2,
    SPE_CALL = 1 << 3, /* these are values of two bits; older cores leave them 0 */
    SPE_RETURN = 2 << 3,
    SPE_JUMP = 3 << 3,
};

/* What has no packet is 0, or else -1. */
struct spe_record {
    uint64_t pc;
    uint64_t target;
    uint64_t previous_target;
    uint64_t data_address;
    uint64_t physical_address;
    uint64_t timestamp;
    uint64_t events;
    int64_t source;
    int32_t context;
    uint16_t latency;
    uint8_t class;
    uint8_t subclass;
    bool in_kernel;
    bool target_in_kernel;
};

enum spe_result { SPE_RECORD, SPE_END, SPE_DAMAGE };

/* Takes the record at `*position` of `trace`. After damage, that is where the next sound one is. */
enum spe_result spe_next_record(struct span trace, size_t *position, struct spe_record *record);
