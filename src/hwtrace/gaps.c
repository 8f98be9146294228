#include "hwtrace/gaps.h"

#include <inttypes.h>

struct gap_total {
    struct trace_gap gap;
    const char *remedy;
};

static bool is_same_gap(const void *value, const void *wanted)
{
    const struct gap_total *total = value;
    const struct flow_gap *gap = wanted;
    return total->gap.reason == gap->reason && total->gap.object == gap->object;
}

void gap_totals_add(struct gap_totals *totals, const struct flow_gap *gap)
{
    uint64_t hash = hash_mix(gap->reason, (uintptr_t)gap->object);
    struct gap_total *total = table_find(&totals->totals, hash, is_same_gap, gap);
    if (!total) {
        total = NEW(struct gap_total);
        *total = (struct gap_total){{gap->reason, gap->object}, gap->remedy};
        table_add(&totals->totals, hash, total);
    }
    total->gap.count++;
}

static int compare_gaps(const void *first, const void *second)
{
    const struct trace_gap *a = first, *b = second;
    if (a->count != b->count)
        return ORDER(b->count, a->count);
    if (a->reason != b->reason || !a->object || !b->object)
        return ORDER(a->reason, b->reason);
    int order = strcmp(a->object->path, b->object->path);
    order = order ? order : ORDER(a->object->in_kernel, b->object->in_kernel);
    return order ? order
                 : memcmp(&a->object->build_id, &b->object->build_id, sizeof(struct build_id));
}

/* Gaps that one remedy serves. */
static bool are_alike(const struct trace_gap *a, const struct trace_gap *b)
{
    return a->reason == b->reason && (!a->object || a->object->in_kernel == b->object->in_kernel);
}

static const char *remedy_of(const struct gap_totals *totals, const struct trace_gap *gap)
{
    if (!gap->object)
        return reason_remedy(gap->reason);
    if (gap->object->in_kernel)
        return "record with perf record --kcore, or give --vmlinux FILE";
    struct flow_gap wanted = {.reason = gap->reason, .object = gap->object};
    const struct gap_total *total = table_find(
        &totals->totals, hash_mix(gap->reason, (uintptr_t)gap->object), is_same_gap, &wanted);
    return total->remedy ? total->remedy : "perfatlas explain lists what is missing";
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
              reason_word(commonest->reason), remedy_of(totals, commonest));
}

void gap_totals_report(struct gap_totals *totals, struct notes *notes)
{
    totals->sorted.count = 0;
    const struct gap_total *total;
    for (size_t at = 0; (total = table_next(&totals->totals, &at));)
        array_push(&totals->sorted, total->gap);
    array_sort(&totals->sorted, compare_gaps);

    bool noted[REASON_COUNT][2] = {0};
    array_each (gap, &totals->sorted) {
        bool *done = &noted[gap->reason][gap->object && gap->object->in_kernel];
        if (!*done)
            note_kind(totals, gap, notes);
        *done = true;
    }
}

void gap_totals_free(struct gap_totals *totals)
{
    struct gap_total *total;
    for (size_t at = 0; (total = table_next(&totals->totals, &at));)
        free(total);
    table_free(&totals->totals);
    array_free(&totals->sorted);
    *totals = (struct gap_totals){0};
}
