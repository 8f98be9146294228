/* Forgetting findings, and putting them into words. */
#include "resolve/findings.h"

#include <inttypes.h>

enum { FEW_FINDINGS = 1024 };

void finding_free(struct finding *finding)
{
    table_free(&finding->known);
    array_free(&finding->changes);
    free(finding);
}

static bool is_gone(const struct finding *finding, const struct table *present, bool samples_wait)
{
    /* A finding with none of these says what a new one would. */
    return finding->mapping_key && !table_get(present, finding->mapping_key) &&
           !(samples_wait &&
             (finding->changes.count || finding->test.misfit_count || finding->is_listed));
}

void claims_forget_gone(struct claims *claims, bool samples_wait)
{
    LOCKED(&claims->lock);
    if (!claims->is_live ||
        claims->findings.count < 2 * claims->findings_kept[samples_wait] + FEW_FINDINGS)
        return;
    AUTO(table_free)
    struct table present = present_mapping_keys(resolver_context(claims->resolver)->space);
    struct contradicted *object;
    for (size_t at = 0; (object = table_next(&claims->contradicted, &at));) {
        size_t count = 0;
        array_each (finding, &object->findings)
            if (!is_gone(*finding, &present, samples_wait))
                object->findings.items[count++] = *finding;
        object->findings.count = count;
    }
    struct table kept = {0};
    table_reserve(&kept, claims->findings.count);
    struct finding *finding;
    for (size_t at = 0; (finding = table_next(&claims->findings, &at));) {
        if (is_gone(finding, &present, samples_wait))
            finding_free(finding);
        else
            table_add(&kept, table_key_before(&claims->findings, at), finding);
    }
    table_free(&claims->findings);
    claims->findings = kept;
    claims->findings_kept[true] = kept.count;
    claims->findings_kept[false] =
        samples_wait ? MIN(claims->findings_kept[false], kept.count) : kept.count;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void describe(const struct finding *finding, struct arena *arena, string_list *lines)
{
    const struct mapping *mapping = &finding->mapping;
    if (finding->summary)
        array_push(lines,
                   arena_format(arena, "0x%" PRIx64 "-0x%" PRIx64 " at offset 0x%" PRIx64 " %s",
                                mapping->start, mapping->end, mapping->offset, finding->summary));
    for (size_t i = 0; i < MIN(finding->test.misfit_count, MISFITS_KEPT); i++)
        array_push(lines, arena_format(arena, "0x%" PRIx64 " %s", finding->test.misfits[i].address,
                                       misfit_phrase(finding->test.misfits[i].kind)));
}

string_list object_contradictions(const struct object *object, const struct mapping *mapping,
                                  struct arena *arena)
{
    string_list lines = {0};
    if (!object_is_contradicted(object))
        return lines;
    array_each (finding, &CONTAINER_OF(object, struct contradicted, object)->findings) {
        const struct mapping *own = &(*finding)->mapping;
        if (!mapping || !own->end || (own->start == mapping->start && own->time == mapping->time))
            describe(*finding, arena, &lines);
    }
    array_sort(&lines, compare_lines);
    size_t kept = 0;
    array_each (line, &lines)
        if (kept < MISFITS_KEPT && (!kept || strcmp(lines.items[kept - 1], *line) != 0))
            lines.items[kept++] = *line;
    lines.count = kept;
    return lines;
}
