#include "tui/outline_memory.h"

static uint64_t hash_of_row(const struct row *row, struct text *scratch)
{
    const struct histogram_options *options = row->histogram->options;
    size_t keys = options->hierarchy ? row->level + 1 : options->order->keys.count;
    uint64_t hash = 0;
    for (size_t key = 0; key < keys; key++) {
        scratch->size = 0;
        row_add_value(scratch, row, key);
        hash = hash_mix(hash, hash_string(text_string(scratch)));
    }
    /* Static functions may share a name. */
    return hash_mix(hash, row_is_of_function(row) ? row->site->symbol->start : 0);
}

static uint64_t hash_of_line(const struct outline_line *line, struct text *scratch)
{
    const struct call_node *node = line->node;
    if (!node || !node->parent)
        return hash_of_row(line->row, scratch);
    const struct call_node *above = node->parent;
    uint64_t hash = hash_of_line(
        &(struct outline_line){line->row, (struct call_node *)above, MAX(above->length, 1) - 1},
        scratch);
    for (uint32_t step = 0; step <= line->step; step++) {
        scratch->size = 0;
        call_site_format(node->sites[step], line->row->histogram->options->graph_key, scratch);
        hash = hash_mix(hash, hash_string(text_string(scratch)));
    }
    return hash;
}

struct outline_memory outline_remember(const struct outline *outline, size_t at)
{
    AUTO_TEXT struct text scratch = {0};
    struct outline_memory memory = {.at = at};
    array_each (line, &outline->lines) {
        /* New samples may split a run of calls, so each of its steps counts as open. */
        if (line->step || outline_is_open(outline, line))
            table_put(&memory.open, hash_of_line(line, &scratch), (void *)outline);
    }
    if (at < outline->lines.count) {
        memory.line = hash_of_line(&outline->lines.items[at], &scratch);
        memory.row = hash_of_row(outline->lines.items[at].row, &scratch);
    }
    return memory;
}

static void reopen(struct outline *outline, const struct outline_line *line,
                   const struct outline_memory *memory, struct text *scratch)
{
    if (!table_get(&memory->open, hash_of_line(line, scratch)))
        return;
    struct call_node *node = outline_open_alone(outline, line);
    for (size_t i = 0; node && i < node->child_count; i++)
        reopen(outline, &(struct outline_line){line->row, &node->children[i]}, memory, scratch);
}

static size_t find_line(const struct outline *outline, uint64_t hash, struct text *scratch)
{
    size_t at = 0;
    while (at < outline->lines.count && hash_of_line(&outline->lines.items[at], scratch) != hash)
        at++;
    return at;
}

size_t outline_restore(struct outline *outline, struct outline_memory *memory)
{
    AUTO_TEXT struct text scratch = {0};
    bool is_untouched = !memory->at && !memory->open.count;
    for (size_t i = 0;
         outline->histogram && memory->open.count && i < outline->histogram->rows.count; i++)
        reopen(outline, &(struct outline_line){outline->histogram->rows.items[i]}, memory,
               &scratch);
    table_free(&memory->open);
    outline_list(outline);
    if (is_untouched)
        return 0;
    size_t at = find_line(outline, memory->line, &scratch);
    if (at == outline->lines.count)
        at = find_line(outline, memory->row, &scratch);
    return at < outline->lines.count ? at : memory->at;
}
