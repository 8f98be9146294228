#include "hwtrace/spe/source.h"

#include "perfdata/data_source.h"

struct source_code {
    uint8_t code;
    uint64_t source; /* 0 ends a table */
};

#define AT_L1 (SOURCE_L1 | SOURCE_LEVEL_NUMBER(LEVEL_L1))
#define AT_L2 (SOURCE_L2 | SOURCE_LEVEL_NUMBER(LEVEL_L2))
#define AT_L3 (SOURCE_L3 | SOURCE_LEVEL_NUMBER(LEVEL_L3))
#define NOWHERE (SOURCE_NO_LEVEL | SOURCE_LEVEL_NUMBER(LEVEL_NOT_AVAILABLE))

#define OWN_L1 (AT_L1 | SOURCE_HIT | SOURCE_SNOOP_NONE)
#define OWN_L2 (AT_L2 | SOURCE_HIT | SOURCE_SNOOP_NONE)
#define PEER_CORE (AT_L2 | SOURCE_HIT | SOURCE_SNOOP_PEER)
#define CLUSTER (AT_L3 | SOURCE_HIT | SOURCE_SNOOP_PEER)
#define SYSTEM_CACHE (AT_L3 | SOURCE_HIT | SOURCE_SNOOP_HIT)
#define OTHER_CHIP (NOWHERE | SOURCE_REMOTE | SOURCE_SNOOP_PEER)
#define DRAM (SOURCE_LOCAL_RAM | SOURCE_LEVEL_NUMBER(LEVEL_RAM) | SOURCE_HIT | SOURCE_SNOOP_NONE)
#define FAR_CLUSTER \
    (SOURCE_REMOTE_CACHE_1 | SOURCE_LEVEL_NUMBER(LEVEL_L3) | SOURCE_HIT | SOURCE_SNOOP_PEER)
#define FAR_SOCKET \
    (SOURCE_REMOTE_CACHE_2 | SOURCE_LEVEL_NUMBER(LEVEL_ANY_CACHE) | SOURCE_REMOTE | \
     SOURCE_SNOOP_PEER)

static const struct source_code arm_codes[] = {{0, OWN_L1},      {8, OWN_L2},        {9, PEER_CORE},
                                               {10, CLUSTER},    {11, SYSTEM_CACHE}, {12, CLUSTER},
                                               {13, OTHER_CHIP}, {14, DRAM},         {0}};

static const struct source_code ampere_codes[] = {
    {0, PEER_CORE}, {3, SYSTEM_CACHE}, {5, OTHER_CHIP}, {7, DRAM}, {8, OWN_L1}, {9, OWN_L2}, {0}};

static const struct source_code hisilicon_codes[] = {
    {0, PEER_CORE},
    {1, PEER_CORE | SOURCE_SNOOP_HITM},
    {2, SYSTEM_CACHE},
    {3, AT_L3 | SOURCE_HIT | SOURCE_SNOOP_HITM},
    {4, FAR_CLUSTER},
    {5, FAR_CLUSTER | SOURCE_SNOOP_HITM},
    {6, FAR_SOCKET},
    {7, FAR_SOCKET | SOURCE_SNOOP_HITM},
    {8, DRAM},
    {9, SOURCE_REMOTE_RAM_1 | SOURCE_LEVEL_NUMBER(LEVEL_RAM) | SOURCE_HIT | SOURCE_REMOTE},
    {13, SOURCE_IO | SOURCE_LEVEL_NUMBER(LEVEL_IO) | SOURCE_HIT | SOURCE_SNOOP_NONE},
    {16, OWN_L2},
    {17, AT_L2 | SOURCE_HIT | SOURCE_SNOOP_HITM},
    {18, OWN_L1},
    {0}};

const struct source_code *spe_source_codes(uint64_t midr)
{
    /* The implementer, and then the part. */
    switch ((midr >> 24 & 0xff) << 12 | (midr >> 4 & 0xfff)) {
    case 0x41d0c: /* Neoverse N1 */
    case 0x41d49: /* N2 */
    case 0x41d40: /* V1 */
    case 0x41d4f: /* V2 */
    case 0x41d84: /* V3 */
    case 0x41d4b: /* Cortex-A78C */
    case 0x41d4d: /* A715 */
    case 0x41d81: /* A720 */
    case 0x41d89: /* A720AE */
    case 0x41d87: /* A725 */
    case 0x41d44: /* X1 */
    case 0x41d4c: /* X1C */
    case 0x41d4e: /* X3 */
    case 0x41d82: /* X4 */
    case 0x41d85: /* X925 */
    case 0x4e010: /* NVIDIA Olympus */
        return arm_codes;
    case 0xc0ac4: /* AmpereOne */
        return ampere_codes;
    case 0x48d06: /* HiSilicon HIP12 */
        return hisilicon_codes;
    default:
        return NULL;
    }
}

/* From the nearest. */
static const struct cache {
    uint64_t level;
    uint32_t access;
    uint32_t miss;
} caches[] = {{AT_L1, SPE_L1D_ACCESS, SPE_L1D_MISS},
              {AT_L2, SPE_L2_ACCESS, SPE_L2_MISS},
              {AT_L3, SPE_LLC_ACCESS, SPE_LLC_MISS}};

/* A load came from the nearest cache that had it. Otherwise the farthest one reached is named. */
static uint64_t level_from_events(uint64_t events, bool is_store)
{
    for (size_t i = 0; !is_store && i < COUNT_OF(caches); i++) {
        if (events & caches[i].access && !(events & caches[i].miss))
            return caches[i].level | SOURCE_HIT;
        if (events & SPE_RECENTLY_FETCHED)
            return SOURCE_FILL_BUFFER | SOURCE_LEVEL_NUMBER(LEVEL_FILL_BUFFER) | SOURCE_HIT;
    }
    for (size_t i = COUNT_OF(caches); i--;)
        if (events & (caches[i].access | caches[i].miss))
            return caches[i].level | (events & caches[i].miss ? SOURCE_MISS : SOURCE_HIT);
    return NOWHERE;
}

static uint64_t snoop_from_events(uint64_t events, uint64_t known_events)
{
    if (events & SPE_SNOOPED)
        return events & SPE_MODIFIED ? SOURCE_SNOOP_HITM : SOURCE_SNOOP_HIT;
    return known_events & SPE_SNOOPED ? SOURCE_SNOOP_NONE : SOURCE_SNOOP_UNKNOWN;
}

uint64_t spe_data_source(const struct spe_record *record, const struct source_code *codes,
                         uint64_t known_events)
{
    if (record->class != SPE_MEMORY)
        return 0;
    uint64_t events = record->events, source = 0;
    bool is_store = record->subclass & SPE_STORE;
    /* These cores report no source for a store, and their events do not say where it went. */
    if (is_store && codes)
        source = NOWHERE | SOURCE_SNOOP_UNKNOWN;
    for (; !source && codes && codes->source; codes++)
        if (codes->code == record->source)
            source = codes->source;
    if (!source)
        source = level_from_events(events, is_store);
    if (!(source & SOURCE_SNOOPS))
        source |= snoop_from_events(events, known_events);
    if (events & SPE_REMOTE_ACCESS)
        source |= SOURCE_REMOTE;
    if (events & (SPE_TLB_ACCESS | SPE_TLB_MISS))
        source |= SOURCE_TLB_WALKER | (events & SPE_TLB_MISS ? SOURCE_TLB_MISS : SOURCE_TLB_HIT);
    return source | (is_store ? SOURCE_STORE : SOURCE_LOAD);
}
