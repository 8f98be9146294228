#include "analysis/explain/facts.h"

enum { DETAILED_ENTRIES = 10, INDENT = 10 };

struct section {
    const char *key;
    const char *heading;
    bool lists_all; /* even when not verbose, though the later entries have one line each */
};

static const struct section sections[] = {
    {"problems", "Samples without a name", true},
    {"doubts", "Samples with an unverified name"},
    {"callers", "Samples with a caller that has no name"},
    {"stack_ends", "How stacks end"},
    {"debug_info", "Samples in objects whose lines and inline frames may be missing"},
    {"gaps", "Gaps in the trace", true},
};

static void add_share(struct text *out, uint64_t count, uint64_t total)
{
    text_format(out, "%7.2f%%  %9" PRIu64 "  ", total ? 100 * (double)count / (double)total : 0,
                count);
}

static void add_headline(struct text *out, const json_t *entry, uint64_t samples)
{
    if (json_object_get(entry, "gaps"))
        text_format(out, "%19" PRIu64 "  ", count_at(entry, "gaps"));
    else
        add_share(out, count_at(entry, "samples"), samples);
    text_add(out, string_at(entry, "reason"));
    if (string_at(entry, "object"))
        text_format(out, "  %s", string_at(entry, "object"));
    text_add_char(out, '\n');
}

static void add_addresses(struct text *out, const json_t *entry)
{
    const char *lowest = string_at(entry, "lowest");
    const char *highest = string_at(entry, "highest");
    if (!lowest)
        return;
    bool is_range = !same_string(lowest, highest);
    AUTO_FREE char *range = memory_format("%s%s%s, first in process %" JSON_INTEGER_FORMAT, lowest,
                                          is_range ? " to " : "", is_range ? highest : "",
                                          json_integer_value(json_object_get(entry, "pid")));
    add_detail(out, INDENT, "at", range);
}

static void add_entry_details(struct text *out, const json_t *entry)
{
    if (!string_at(entry, "remedy"))
        return;
    add_detail(out, INDENT, "why", string_at(entry, "meaning"));
    add_detail(out, INDENT, "detail", string_at(entry, "detail"));
    add_addresses(out, entry);
    add_detail(out, INDENT, "build-id", string_at(entry, "build_id"));
    add_details(out, INDENT, "searched", json_object_get(entry, "searched"));
    add_detail(out, INDENT, "evidence", string_at(entry, "evidence"));
    add_details(out, INDENT, "but", json_object_get(entry, "contradictions"));
    add_detail(out, INDENT, "remedy", string_at(entry, "remedy"));
}

/* False if the same reason and object have been explained above. */
static bool is_new(struct table *explained, const json_t *entry)
{
    const char *object = string_at(entry, "object");
    const char *remedy = string_at(entry, "remedy");
    uint64_t key = hash_mix(hash_string(string_at(entry, "reason")),
                            hash_mix(hash_string(object ? object : ""), 0) ^
                                hash_string(remedy ? remedy : ""));
    return table_first_sight(explained, key);
}

static void add_section(struct text *out, const json_t *summary, const struct section *section,
                        bool verbose, struct table *explained)
{
    const json_t *list = json_object_get(summary, section->key);
    size_t count = json_array_size(list);
    size_t detailed = verbose ? count : MIN(count, DETAILED_ENTRIES);
    if (count)
        text_format(out, "\n%s:\n", section->heading);
    for (size_t i = 0; i < (section->lists_all ? count : detailed); i++) {
        const json_t *entry = json_array_get(list, i);
        add_headline(out, entry, count_at(summary, "samples"));
        if (i < detailed && is_new(explained, entry))
            add_entry_details(out, entry);
    }
    if (detailed < count)
        text_format(out, "%*s--verbose explains %zu more\n", INDENT, "", count - detailed);
}

static void add_total(struct text *out, uint64_t count, uint64_t samples, const char *what)
{
    add_share(out, count, samples);
    text_format(out, "%s\n", what);
}

void explain_summary_text(struct text *out, const json_t *summary, bool verbose)
{
    uint64_t samples = count_at(summary, "samples");
    const char *arch = string_at(summary, "arch");
    text_format(out, "%s: %" PRIu64 " sample%s, %s%s\n", string_at(summary, "recording"), samples,
                samples == 1 ? "" : "s", arch ? arch : "architecture unknown",
                json_is_true(json_object_get(summary, "salvaged")) ? ", damaged or incomplete"
                                                                   : "");
    add_total(out, count_at(summary, "named"), samples, "named");
    add_total(out, count_at(summary, "unverified"), samples, "unverified (counted as named)");
    add_total(out, count_at(summary, "unnamed"), samples, "unnamed");
    if (count_at(summary, "lost"))
        text_format(out, "%19" PRIu64 "  more were lost while recording\n",
                    count_at(summary, "lost"));
    if (count_at(summary, "malformed"))
        text_format(out, "%19" PRIu64 "  more are too short for their event, and left out\n",
                    count_at(summary, "malformed"));
    AUTO(table_free) struct table explained = {0};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        add_section(out, summary, &sections[i], verbose, &explained);
    const json_t *placements = json_object_get(summary, "placements");
    for (size_t i = 0; i < json_array_size(placements); i++)
        text_format(out, "%s  %s\n", i ? "" : "\nFiles that the samples placed:\n",
                    string_at(json_array_get(placements, i), "hint"));
}
