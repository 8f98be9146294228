#include "space/ksymbols.h"

#include "base/text.h"

/*
 * The kernel and perf both say that a BPF trampoline or dispatcher is a page long, whatever its
 * size, and it may lie packed among programs. So it ends where anything that lives with it starts.
 */
static bool has_nominal_length(const struct mapping *mapping)
{
    return mapping->backing->kind == BACKING_BPF &&
           !starts_with(mapping->backing->path, "bpf_prog_");
}

static bool record_has_nominal_length(const struct ksymbol_record *ksymbol)
{
    static const char program[] = "bpf_prog_";
    return ksymbol->type == KSYMBOL_BPF &&
           (ksymbol->name.size < strlen(program) ||
            memcmp(ksymbol->name.data, program, strlen(program)) != 0);
}

struct region *ksymbols_apply(struct region_editor *editor, struct backings *backings,
                              struct region *symbols, struct ksymbol_record ksymbol, uint64_t time)
{
    const struct region *old = regions_from(symbols, ksymbol.start);
    bool is_occupied = old && old->start <= ksymbol.start;
    if (is_occupied && (old->mapping->start == ksymbol.start || has_nominal_length(old->mapping)))
        symbols = regions_set(editor, symbols, ksymbol.start, old->end, NULL);

    if (record_has_nominal_length(&ksymbol)) {
        const struct region *next = regions_from(symbols, ksymbol.start);
        if (next && next->start <= ksymbol.start)
            next = regions_from(symbols, next->end);
        if (next)
            ksymbol.length = (uint32_t)MIN(ksymbol.length, next->start - ksymbol.start);
    }
    return regions_set(editor, symbols, ksymbol.start, range_end(ksymbol.start, ksymbol.length),
                       ksymbol.unregistered ? NULL : mapping_of_ksymbol(backings, &ksymbol, time));
}
