#include "output/script/data_source.h"

/* Each mask has "not available" in bit 0; those of caches then have these. */
enum { NOT_AVAILABLE = 1, HIT = 2, MISS = 4, LEVEL_NUMBER_NOT_AVAILABLE = 15 };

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
            text_format(out, "%s%s", any ? between : "", *names);
            any = true;
        }
    }
    return any;
}

static void add_operation(struct text *out, unsigned mask)
{
    static const char *const names[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC", NULL};
    if (!add_names(out, mask & -mask, names, ""))
        text_add(out, "No");
}

static void add_level(struct text *out, uint64_t source)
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
    unsigned number = bits(source, 33, 4);
    const char *distance = distances[bits(source, 43, 3)];
    if (number && number != LEVEL_NUMBER_NOT_AVAILABLE) {
        text_format(out, "%s%s%s%s", bits(source, 37, 1) ? "Remote " : "", distance ? distance : "",
                    distance ? " " : "", numbered[number]);
    } else if (!add_names(out, mask >> 3, masked, " or ")) {
        text_add(out, "N/A");
        return;
    }
    if (mask & (HIT | MISS))
        text_add(out, mask & HIT ? " hit" : " miss");
}

static void add_snoop(struct text *out, uint64_t source)
{
    static const char *const names[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer", NULL};
    if (!add_names(out, bits(source, 19, 5) | bits(source, 38, 2) << 5, names, " or "))
        text_add(out, "N/A");
}

static void add_translation(struct text *out, unsigned mask)
{
    static const char *const names[] = {"N/A", "L1", "L2", "Walker", "Fault", NULL};
    if (!add_names(out, (mask & NOT_AVAILABLE) | mask >> 3 << 1, names, " or "))
        text_add(out, "N/A");
    text_format(out, "%s%s", mask & HIT ? " hit" : "", mask & MISS ? " miss" : "");
}

void add_data_source(struct text *out, uint64_t source)
{
    static const char *const locks[] = {"No", "N/A", "Yes", "N/A"};
    static const char *const blocks[] = {" Data", " Addr", NULL};
    text_add_hex(out, source, 16);
    text_add(out, " |OP ");
    add_operation(out, bits(source, 0, 5));
    text_add(out, "|LVL ");
    add_level(out, source);
    text_add(out, "|SNP ");
    add_snoop(out, source);
    text_add(out, "|TLB ");
    add_translation(out, bits(source, 26, 7));
    text_format(out, "|LCK %s|BLK ", locks[bits(source, 24, 2)]);
    unsigned block = bits(source, 40, 3);
    if ((block & NOT_AVAILABLE) || !add_names(out, block >> 1, blocks, ""))
        text_add(out, " N/A");
}
