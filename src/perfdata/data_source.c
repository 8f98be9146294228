#include "perfdata/data_source.h"

/* Each mask has "not available" in bit 0; those of caches then have these. */
enum { NOT_AVAILABLE = 1, HIT = 2, MISS = 4 };

static unsigned bits(uint64_t word, unsigned first, unsigned count)
{
    return (unsigned)(word >> first) & ((1U << count) - 1);
}

/* The names of the bits set in `mask`. False if there are none. */
static bool add_names(struct text *out, unsigned mask, const char *const *names,
                      const char *between)
{
    bool any = false;
    for (; *names; names++, mask >>= 1) {
        if (mask & 1) {
            text_add(out, any ? between : "");
            text_add(out, *names);
            any = true;
        }
    }
    return any;
}

void source_add_operation(struct text *out, uint64_t source)
{
    unsigned mask = bits(source, 0, 5);
    static const char *const names[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC", NULL};
    if (!add_names(out, mask & -mask, names, ""))
        text_add(out, "No");
}

void source_add_level(struct text *out, uint64_t source)
{
    static const char *const numbered[16] = {
        [1] = "L1",          "L2",      "L3",       "L4",  "L2 MHB",
        "Memory-side Cache", "L0",      "Uncached", "CXL", "I/O",
        "Any cache",         "LFB/MAB", "RAM",      "PMEM"};
    static const char *const distances[8] = {
        [1] = "core, same node", "node, same socket", "socket, same board", "board"};
    static const char *const masked[] = {"L1",
                                         "LFB/MAB",
                                         "L2",
                                         "L3",
                                         "Local RAM",
                                         "Remote RAM (1 hop)",
                                         "Remote RAM (2 hops)",
                                         "Remote Cache (1 hop)",
                                         "Remote Cache (2 hops)",
                                         "I/O",
                                         "Uncached",
                                         NULL};

    unsigned mask = bits(source, 5, 14);
    unsigned number = source_level_number(source);
    const char *distance = distances[bits(source, 43, 3)];
    if (number && number != LEVEL_NOT_AVAILABLE) {
        text_add(out, source & SOURCE_REMOTE ? "Remote " : "");
        if (distance)
            text_format(out, "%s ", distance);
        text_add(out, numbered[number]);
    } else if (!add_names(out, mask >> 3, masked, " or ")) {
        text_add(out, "N/A");
        return;
    }
    if (mask & (HIT | MISS))
        text_add(out, mask & HIT ? " hit" : " miss");
}

void source_add_snoop(struct text *out, uint64_t source)
{
    static const char *const names[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer", NULL};
    if (!add_names(out, bits(source, 19, 5) | bits(source, 38, 2) << 5, names, " or "))
        text_add(out, "N/A");
}

void source_add_tlb(struct text *out, uint64_t source)
{
    unsigned mask = bits(source, 26, 7);
    static const char *const names[] = {"N/A", "L1", "L2", "Walker", "Fault", NULL};
    if (!add_names(out, (mask & NOT_AVAILABLE) | mask >> 3 << 1, names, " or "))
        text_add(out, "N/A");
    text_add(out, mask & HIT ? " hit" : "");
    text_add(out, mask & MISS ? " miss" : "");
}

void source_add_locked(struct text *out, uint64_t source)
{
    static const char *const names[] = {"No", "N/A", "Yes", "N/A"};
    text_add(out, names[bits(source, 24, 2)]);
}

void source_add_blocked(struct text *out, uint64_t source)
{
    static const char *const names[] = {" Data", " Addr", NULL};
    unsigned mask = bits(source, 40, 3);
    if ((mask & NOT_AVAILABLE) || !add_names(out, mask >> 1, names, ""))
        text_add(out, " N/A");
}

void add_data_source(struct text *out, uint64_t source)
{
    text_add_hex(out, source, 16);
    text_add(out, " |OP ");
    source_add_operation(out, source);
    text_add(out, "|LVL ");
    source_add_level(out, source);
    text_add(out, "|SNP ");
    source_add_snoop(out, source);
    text_add(out, "|TLB ");
    source_add_tlb(out, source);
    text_add(out, "|LCK ");
    source_add_locked(out, source);
    text_add(out, "|BLK ");
    source_add_blocked(out, source);
}
