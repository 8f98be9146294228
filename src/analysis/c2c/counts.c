#include "analysis/c2c/counts.h"

#include "perfdata/data_source.h"
#include "query/aggregate.h"

static uint32_t kind_if(bool condition, enum access_kind kind)
{
    return condition ? KIND(kind) : 0;
}

static uint32_t hit_kinds(uint64_t source, bool is_remote)
{
    unsigned level = source_level_number(source);
    bool is_cache = (level >= LEVEL_L1 && level <= LEVEL_L4) || level == LEVEL_ANY_CACHE;
    uint32_t kinds = kind_if(source & SOURCE_UNCACHED, LOAD_UNCACHED) |
                     kind_if(source & SOURCE_IO, LOAD_IO) |
                     kind_if(source & SOURCE_FILL_BUFFER, LOAD_FILL_BUFFER) |
                     kind_if(source & SOURCE_L1, LOAD_L1);
    if (source & (SOURCE_L2 | SOURCE_L3) && !is_remote) {
        if (source & SOURCE_SNOOP_HITM)
            kinds |= KIND(LOAD_LOCAL_HITM);
        else
            kinds |= KIND(source & SOURCE_L2 ? LOAD_L2 : LOAD_LLC);
        kinds |= kind_if(source & SOURCE_SNOOP_PEER, LOAD_LOCAL_PEER);
    }
    if (source & (SOURCE_REMOTE_RAM_1 | SOURCE_REMOTE_RAM_2) || (is_remote && !is_cache))
        kinds |= KIND(LOAD_REMOTE_RAM);
    else if (source & SOURCE_LOCAL_RAM)
        kinds |= KIND(LOAD_LOCAL_RAM);
    if (kinds & (KIND(LOAD_REMOTE_RAM) | KIND(LOAD_LOCAL_RAM)))
        kinds |= KIND(source & SOURCE_SNOOP_HIT ? LOAD_SHARED : LOAD_EXCLUSIVE);
    return kinds;
}

static uint32_t load_kinds(uint64_t source)
{
    /* POWER also calls another core of the same node remote, and then says how far it is. */
    bool is_remote = source & SOURCE_REMOTE && !(source & SOURCE_HOPS);
    uint32_t kinds = source & SOURCE_HIT ? hit_kinds(source, is_remote) : 0;
    if (is_remote || source & (SOURCE_REMOTE_CACHE_1 | SOURCE_REMOTE_CACHE_2)) {
        if (source & SOURCE_SNOOP_HIT)
            kinds |= KIND(LOAD_REMOTE_HIT);
        else if (source & SOURCE_SNOOP_HITM)
            kinds |= KIND(LOAD_REMOTE_HITM);
        else if (source & SOURCE_SNOOP_PEER)
            kinds |= KIND(LOAD_REMOTE_HIT) | KIND(LOAD_REMOTE_PEER);
    }
    return kinds | kind_if(source & SOURCE_MISS, LOAD_MISS) |
           kind_if(!(kinds & (KINDS_HITM | KINDS_PEER)), LOAD_UNCONTENDED);
}

static uint32_t store_kinds(uint64_t source)
{
    bool hit = source & SOURCE_HIT;
    return kind_if(hit && source & SOURCE_UNCACHED, STORE_UNCACHED) |
           kind_if(hit && source & SOURCE_L1, STORE_L1_HIT) |
           kind_if(source & SOURCE_MISS && source & SOURCE_L1, STORE_L1_MISS) |
           kind_if(source & SOURCE_NO_LEVEL, STORE_NO_LEVEL);
}

uint32_t access_kinds(uint64_t source, bool has_address, bool is_mapped)
{
    uint32_t kinds = KIND(ACCESS_ANY) | kind_if(source & SOURCE_LOCKED, ACCESS_LOCKED) |
                     kind_if(source & SOURCE_BLOCKED_BY_DATA, ACCESS_BLOCKED_BY_DATA) |
                     kind_if(source & SOURCE_BLOCKED_BY_ADDRESS, ACCESS_BLOCKED_BY_ADDRESS);
    if (source & SOURCE_LOAD)
        kinds |= KIND(LOAD_ANY) | (has_address ? load_kinds(source) : KIND(LOAD_NO_ADDRESS));
    else if (source & SOURCE_STORE)
        kinds |= KIND(STORE_ANY) | (has_address ? store_kinds(source) : KIND(STORE_NO_ADDRESS));
    else
        return kinds | KIND(ACCESS_UNPARSED);
    return kinds | kind_if(has_address && !is_mapped, ACCESS_UNMAPPED);
}

void access_counts_add(struct access_counts *counts, uint32_t kinds, uint64_t samples,
                       uint64_t cycles)
{
    for (; kinds; kinds &= kinds - 1) {
        int kind = __builtin_ctz(kinds);
        counts->samples[kind] += samples;
        counts->cycles[kind] = saturating_sum(counts->cycles[kind], cycles);
    }
}

uint64_t access_count(const struct access_counts *counts, uint32_t kinds)
{
    uint64_t sum = 0;
    for (; kinds; kinds &= kinds - 1)
        sum += counts->samples[__builtin_ctz(kinds)];
    return sum;
}
