#include "output/c2c_summary.h"

#include <inttypes.h>

#define KINDS_LLC_HIT (KIND(LOAD_LLC) | KIND(LOAD_LOCAL_HITM))
#define KINDS_LLC_MISS \
    (KIND(LOAD_LOCAL_RAM) | KIND(LOAD_REMOTE_RAM) | KIND(LOAD_REMOTE_HIT) | KIND(LOAD_REMOTE_HITM))

struct figure {
    const char *label;
    uint32_t kinds;
    uint32_t whole; /* makes it a share of these */
};

static const struct figure of_all[] = {
    {"Total records", KIND(ACCESS_ANY)},
    {"Locked Load/Store Operations", KIND(ACCESS_LOCKED)},
    {"Load Operations", KIND(LOAD_ANY)},
    {"Loads - uncacheable", KIND(LOAD_UNCACHED)},
    {"Loads - IO", KIND(LOAD_IO)},
    {"Loads - Miss", KIND(LOAD_MISS)},
    {"Loads - no mapping", KIND(LOAD_NO_ADDRESS)},
    {"Load Fill Buffer Hit", KIND(LOAD_FILL_BUFFER)},
    {"Load L1D hit", KIND(LOAD_L1)},
    {"Load L2D hit", KIND(LOAD_L2)},
    {"Load LLC hit", KINDS_LLC_HIT},
    {"Load Local HITM", KIND(LOAD_LOCAL_HITM)},
    {"Load Remote HITM", KIND(LOAD_REMOTE_HITM)},
    {"Load Remote HIT", KIND(LOAD_REMOTE_HIT)},
    {"Load Local DRAM", KIND(LOAD_LOCAL_RAM)},
    {"Load Remote DRAM", KIND(LOAD_REMOTE_RAM)},
    {"Load MESI State Exclusive", KIND(LOAD_EXCLUSIVE)},
    {"Load MESI State Shared", KIND(LOAD_SHARED)},
    {"Load LLC Misses", KINDS_LLC_MISS},
    {"Load access blocked by data", KIND(ACCESS_BLOCKED_BY_DATA)},
    {"Load access blocked by address", KIND(ACCESS_BLOCKED_BY_ADDRESS)},
    {"Load HIT Local Peer", KIND(LOAD_LOCAL_PEER)},
    {"Load HIT Remote Peer", KIND(LOAD_REMOTE_PEER)},
    {"LLC Misses to Local DRAM", KIND(LOAD_LOCAL_RAM), KINDS_LLC_MISS},
    {"LLC Misses to Remote DRAM", KIND(LOAD_REMOTE_RAM), KINDS_LLC_MISS},
    {"LLC Misses to Remote cache (HIT)", KIND(LOAD_REMOTE_HIT), KINDS_LLC_MISS},
    {"LLC Misses to Remote cache (HITM)", KIND(LOAD_REMOTE_HITM), KINDS_LLC_MISS},
    {"Store Operations", KIND(STORE_ANY)},
    {"Store - uncacheable", KIND(STORE_UNCACHED)},
    {"Store - no mapping", KIND(STORE_NO_ADDRESS)},
    {"Store L1D Hit", KIND(STORE_L1_HIT)},
    {"Store L1D Miss", KIND(STORE_L1_MISS)},
    {"Store No available memory level", KIND(STORE_NO_LEVEL)},
    {"No Page Map Rejects", KIND(ACCESS_UNMAPPED)},
    {"Unable to parse data source", KIND(ACCESS_UNPARSED)},
    {0},
};

static const struct figure of_shared[] = {
    {"Load HITs on shared lines", KIND(LOAD_ANY)},
    {"Fill Buffer Hits on shared lines", KIND(LOAD_FILL_BUFFER)},
    {"L1D hits on shared lines", KIND(LOAD_L1)},
    {"L2D hits on shared lines", KIND(LOAD_L2)},
    {"LLC hits on shared lines", KINDS_LLC_HIT},
    {"Load hits on peer cache or nodes", KINDS_PEER},
    {"Locked Access on shared lines", KIND(ACCESS_LOCKED)},
    {"Blocked Access on shared lines",
     KIND(ACCESS_BLOCKED_BY_DATA) | KIND(ACCESS_BLOCKED_BY_ADDRESS)},
    {"Store HITs on shared lines", KIND(STORE_ANY)},
    {"Store L1D hits on shared lines", KIND(STORE_L1_HIT)},
    {"Store No available memory level", KIND(STORE_NO_LEVEL)},
    {"Total Merged records", KINDS_HITM | KIND(STORE_ANY)},
    {0},
};

void c2c_add_title(struct text *out, const char *title)
{
    static const char rule[] = "=================================================\n";
    int indent = (int)(strlen(rule) - 1 - strlen(title)) / 2;
    text_format(out, "%s%*s%s\n%s", rule, indent, "", title, rule);
}

static void add_label(struct text *out, const char *label)
{
    text_format(out, "  %-33s : ", label);
}

static void add_figures(struct text *out, const struct figure *figure,
                        const struct access_counts *counts)
{
    for (; figure->label; figure++) {
        uint64_t count = access_count(counts, figure->kinds);
        add_label(out, figure->label);
        if (figure->whole)
            text_format(out, "%10.1f%%\n", percent_of(count, access_count(counts, figure->whole)));
        else
            text_format(out, "%10" PRIu64 "\n", count);
    }
    text_add_char(out, '\n');
}

static const char *ranking_name(uint32_t kinds)
{
    if (kinds == KINDS_HITM || kinds == KINDS_PEER)
        return kinds == KINDS_HITM ? "Total HITMs" : "Peer Snoop";
    return kinds == KIND(LOAD_LOCAL_HITM) ? "Local HITMs" : "Remote HITMs";
}

void c2c_add_summary(struct text *out, const struct c2c *c2c)
{
    c2c_add_title(out, "Trace Event Information");
    add_figures(out, of_all, &c2c->all);
    c2c_add_title(out, "Global Shared Cache Line Event Information");
    add_label(out, "Total Shared Cache Lines");
    text_format(out, "%10zu\n", c2c->shared_count);
    add_figures(out, of_shared, &c2c->shared);

    c2c_add_title(out, "c2c details");
    const char *label = "Events";
    array_each (event, &c2c->profile->events) {
        add_label(out, label);
        text_format(out, "%s\n", (*event)->name);
        label = "";
    }
    unsigned by = c2c->options.coalesce;
    add_label(out, "Cachelines sort on");
    text_format(out, "%s\n", ranking_name(c2c->options.ranked));
    add_label(out, "Cacheline data grouping");
    text_format(out, "offset%s%s%s%s\n", by & COALESCE_PID ? ",pid" : "",
                by & COALESCE_TID ? ",tid" : "", by & COALESCE_CODE ? ",iaddr" : "",
                by & COALESCE_OBJECT ? ",dso" : "");
}
