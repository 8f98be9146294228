#include "hwtrace/gaps.h"

#include <inttypes.h>

static bool is_same_gap(const void *value, const void *wanted)
{
    const struct trace_gap *total = value;
    const struct flow_gap *gap = wanted;
    return total->reason == gap->reason && total->object == gap->object;
}

void gap_totals_add(struct gap_totals *totals, const struct flow_gap *gap)
{
    uint64_t hash = hash_mix(gap->reason, (uintptr_t)gap->object);
    struct trace_gap *total = table_find(&totals->totals, hash, is_same_gap, gap);
    if (!total) {
        total = NEW(struct trace_gap);
        *total = (struct trace_gap){gap->reason, gap->object,
                                    gap->remedy ? gap->remedy : reason_remedy(gap->reason)};
        table_add(&totals->totals, hash, total);
    }
    total->count++;
}

static int compare_gaps(const void *first, const void *second)
{
    const struct trace_gap *a = first, *b = second;
    int order = ORDER(b->count, a->count);
    order = order ? order : ORDER(a->reason, b->reason);
    return order ? order : object_compare(a->object, b->object);
}

static bool is_in_kernel(const struct trace_gap *gap)
{
    return gap->object && gap->object->in_kernel;
}

/* Gaps that share a warning. */
static bool are_alike(const struct trace_gap *a, const struct trace_gap *b)
{
    return a->reason == b->reason && is_in_kernel(a) == is_in_kernel(b);
}

static void note_kind(const struct gap_totals *totals, const struct trace_gap *commonest,
                      struct notes *notes)
{
    uint64_t count = 0;
    for (size_t i = 0; i < totals->sorted.count; i++)
        count += are_alike(commonest, &totals->sorted.items[i]) ? totals->sorted.items[i].count : 0;
    AUTO_TEXT struct text where = {0};
    if (commonest->object)
        text_format(&where, "%s in %s", count == commonest->count ? "" : ", most often",
                    commonest->object->path);
    notes_add(notes, "the trace has %" PRIu64 " gap%s%s: %s (%s); %s", count, count == 1 ? "" : "s",
              text_string(&where), reason_meaning(commonest->reason),
              reason_word(commonest->reason), commonest->remedy);
}

void gap_totals_report(struct gap_totals *totals, struct notes *notes)
{
    totals->sorted.count = 0;
    const struct trace_gap *total;
    for (size_t at = 0; (total = table_next(&totals->totals, &at));)
        array_push(&totals->sorted, *total);
    array_sort(&totals->sorted, compare_gaps);

    bool noted[REASON_COUNT][2] = {0};
    array_each (gap, &totals->sorted) {
        bool *done = &noted[gap->reason][is_in_kernel(gap)];
        if (!*done)
            note_kind(totals, gap, notes);
        *done = true;
    }
}

void gap_totals_free(struct gap_totals *totals)
{
    struct trace_gap *total;
    for (size_t at = 0; (total = table_next(&totals->totals, &at));)
        free(total);
    table_free(&totals->totals);
    array_free(&totals->sorted);
    *totals = (struct gap_totals){0};
}
