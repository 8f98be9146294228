#include "analysis/explain/facts.h"

enum { COLUMN_START, COLUMN_END, COLUMN_MODE, COLUMN_OBJECT, COLUMN_NAMES, COLUMN_BYTES, COLUMNS };
/* A longer cell pushes its row to the right, rather than the whole table. */
enum { WIDTH_LIMIT = 56 };

struct row {
    const char *cells[COLUMNS];
};

typedef ARRAY(struct row) row_list;

/* Paths are long and repeat, so the table shows base names, and a list below the whole. */
struct sources {
    string_list paths;
    struct table cells; /* by path */
    struct arena arena;
};

static const char *source_cell(struct sources *sources, const char *source)
{
    if (!source || !strchr(source, '/'))
        return source ? source : "none";
    char *cell = table_get(&sources->cells, hash_string(source));
    if (!cell) {
        array_push(&sources->paths, source);
        cell = arena_format(&sources->arena, "[%zu] %s", sources->paths.count, base_name(source));
        table_add(&sources->cells, hash_string(source), cell);
    }
    return cell;
}

static const char *names_cell(struct sources *sources, const json_t *region)
{
    const char *names = source_cell(sources, string_at(region, "names"));
    const char *doubt = string_at(region, "doubt");
    const char *reason = string_at(region, "reason");
    if (same_string(doubt, reason_word(REASON_HINTED)))
        names = arena_format(&sources->arena, "%s (hinted: your word)", names);
    else if (doubt)
        names = arena_format(&sources->arena, "%s (unverified: %s)", names, doubt);
    return reason ? arena_format(&sources->arena, "%s (%s)", names, reason) : names;
}

static const char *name_of(const json_t *region)
{
    return string_at(region, "name") ? string_at(region, "name") : "no name";
}

static struct row row_of(struct sources *sources, const json_t *region)
{
    const char *names = names_cell(sources, region);
    return (struct row){{string_at(region, "start"), string_at(region, "end"),
                         string_at(region, "mode"), name_of(region), names,
                         source_cell(sources, string_at(region, "bytes"))}};
}

static void add_table(struct text *out, const row_list *rows)
{
    int widths[COLUMNS] = {0};
    array_each (row, rows)
        for (size_t i = 0; i < COLUMN_BYTES; i++)
            widths[i] = MAX(widths[i], (int)strnlen(row->cells[i], WIDTH_LIMIT));
    array_each (row, rows) {
        for (size_t i = 0; i < COLUMNS; i++) {
            text_add_padded(out, row->cells[i], i <= COLUMN_END ? widths[i] : -widths[i]);
            text_add(out, i == COLUMN_BYTES ? "\n" : "  ");
        }
    }
}

/* NULL for a region with both names and bytes. */
static const char *hole_of(const json_t *region, const char **remedy)
{
    bool has_names = string_at(region, "names") && !string_at(region, "reason");
    *remedy = string_at(region, string_at(region, "reason") ? "names_remedy" : "bytes_remedy");
    if (!*remedy)
        return NULL;
    if (string_at(region, "bytes") && string_at(region, "names") &&
        same_string(string_at(region, "reason"), reason_word(REASON_NO_SYMBOLS)))
        return "bytes, but names only for what it exports";
    if (string_at(region, "bytes"))
        return "bytes but no names";
    return has_names ? "names but no bytes" : "no names and no bytes";
}

/* Neighbours with the same hole, such as all the modules, share its description. */
static void add_holes(struct text *out, const json_t *regions)
{
    const char *heading = "\nHoles:\n";
    for (size_t first = 0, next; first < json_array_size(regions); first = next) {
        const json_t *region = json_array_get(regions, first);
        const char *remedy;
        const char *other_remedy;
        const char *hole = hole_of(region, &remedy);
        next = first + 1;
        if (!hole)
            continue;
        while (same_string(hole, hole_of(json_array_get(regions, next), &other_remedy)) &&
               same_string(remedy, other_remedy))
            next++;
        text_format(out, "%s  %s-%s %s", heading, string_at(region, "start"),
                    string_at(json_array_get(regions, next - 1), "end"), name_of(region));
        if (next > first + 1)
            text_format(out, " and %zu more", next - first - 1);
        text_format(out, ": %s\n      %s\n", hole, remedy);
        heading = "";
    }
}

void explain_maps_text(struct text *out, const json_t *maps)
{
    text_add(out, "Mapped code");
    add_view(out, maps);
    if (count_at(maps, "sampled_processes") > 1)
        text_format(out, "\nIt is the busiest of %" PRIu64 " processes; choose another with --pid",
                    count_at(maps, "sampled_processes"));
    text_add(out, "\n\n");

    const json_t *regions = json_object_get(maps, "regions");
    struct sources sources = {0};
    AUTO_ARRAY row_list rows = {0};
    array_push(&rows, (struct row){{"Start", "End", "Mode", "Object", "Names from", "Bytes from"}});
    for (size_t i = 0; i < json_array_size(regions); i++)
        array_push(&rows, row_of(&sources, json_array_get(regions, i)));
    add_table(out, &rows);
    for (size_t i = 0; i < sources.paths.count; i++)
        text_format(out, "%s  [%zu] %s\n", i ? "" : "\nSources:\n", i + 1, sources.paths.items[i]);
    add_holes(out, regions);
    array_free(&sources.paths);
    table_free(&sources.cells);
    arena_free(&sources.arena);
}
