#include "image/symbols.h"

#include "base/sort.h"

#include <string.h>

enum { COMPARED_NAME_LIMIT = 1024 };

void symbol_table_add(struct symbol_table *table, struct symbol symbol)
{
    symbol.size = MIN(symbol.size, UINT64_MAX - symbol.start);
    array_push(&table->symbols, symbol);
}

/* Until the table is finished, a boundary is a symbol without a name. */
void symbol_table_add_boundary(struct symbol_table *table, uint64_t address)
{
    array_push(&table->symbols, (struct symbol){.start = address});
}

static void sort_by_start(struct symbol_table *table)
{
    size_t count = table->symbols.count;
    AUTO_FREE struct keyed *order = memory_resize(NULL, count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct keyed){table->symbols.items[i].start, i};
    sort_by_key(order, count);
    struct symbol *sorted = memory_resize(NULL, count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = table->symbols.items[order[i].index];
    free(table->symbols.items);
    table->symbols.items = sorted;
    table->symbols.capacity = count;
}

static size_t leading_underscores(const char *name)
{
    size_t count = 0;
    while (count < COMPARED_NAME_LIMIT && name[count] == '_')
        count++;
    return count;
}

/* Whether `later`, which was added after `best` at the same address, should name it. */
static bool is_better(const struct symbol *later, const struct symbol *best)
{
    if (!later->size != !best->size)
        return later->size;
    if (later->is_untyped != best->is_untyped)
        return best->is_untyped;
    if (later->binding != best->binding)
        return later->binding > best->binding;
    size_t later_underscores = leading_underscores(later->name);
    size_t best_underscores = leading_underscores(best->name);
    if (later_underscores != best_underscores)
        return later_underscores < best_underscores;
    return strnlen(later->name, COMPARED_NAME_LIMIT) > strnlen(best->name, COMPARED_NAME_LIMIT);
}

static uint64_t end_of(const struct symbol *symbol)
{
    return symbol->start + symbol->size;
}

static void start_range(struct symbol_table *table, uint64_t start, const struct symbol *symbol)
{
    if (table->ranges.count && table->ranges.items[table->ranges.count - 1].start == start)
        table->ranges.count--;
    array_push(&table->ranges, (struct symbol_range){start, symbol});
}

/* The symbols that have started and may not have ended, the innermost last. */
typedef ARRAY(const struct symbol *) open_symbols;

static const struct symbol *innermost(const open_symbols *open)
{
    return open->count ? open->items[open->count - 1] : NULL;
}

static void close_up_to(struct symbol_table *table, open_symbols *open, uint64_t address)
{
    while (open->count && end_of(innermost(open)) <= address) {
        uint64_t end = end_of(innermost(open));
        while (open->count && end_of(innermost(open)) <= end)
            open->count--;
        start_range(table, end, innermost(open));
    }
}

/* Gives sizes to `count` aliases, and puts the preferred one first. True for a local label. */
static bool settle_aliases(struct symbol *aliases, size_t count, uint64_t room)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (is_better(&aliases[i], &aliases[best]))
            best = i;
    struct symbol preferred = aliases[best];
    aliases[best] = aliases[0];
    aliases[0] = preferred;
    aliases[0].has_aliases = count > 1;
    for (size_t i = 0; i < count; i++)
        if (!aliases[i].size)
            aliases[i].size = preferred.size ? preferred.size : room;
    return !preferred.size && preferred.is_untyped && preferred.binding == SYMBOL_LOCAL;
}

void symbol_table_finish(struct symbol_table *table)
{
    sort_by_start(table);
    struct symbol *items = table->symbols.items;
    size_t count = table->symbols.count;

    open_symbols open = {0};
    array_reserve(&table->ranges, count + 1);
    size_t kept = 0;
    for (size_t next = 0; next < count;) {
        uint64_t start = items[next].start;
        size_t first = kept;
        for (; next < count && items[next].start == start; next++)
            if (items[next].name)
                items[kept++] = items[next];
        if (kept == first)
            continue;
        close_up_to(table, &open, start);
        uint64_t limit = next < count ? items[next].start : start;
        if (open.count && (next == count || end_of(innermost(&open)) < limit))
            limit = end_of(innermost(&open));
        bool is_label = settle_aliases(items + first, kept - first, limit - start);
        if (is_label && open.count)
            continue; /* such as the top of a loop, which belongs to the function around it */
        start_range(table, start, &items[first]);
        array_push(&open, &items[first]);
    }
    close_up_to(table, &open, UINT64_MAX);
    table->symbols.count = kept;
    array_free(&open);
}

void symbol_table_free(struct symbol_table *table)
{
    array_free(&table->symbols);
    array_free(&table->ranges);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    size_t below = count_up_to(table->ranges.items, table->ranges.count, start, address);
    return below ? table->ranges.items[below - 1].symbol : NULL;
}

const struct symbol *symbol_table_aliases(const struct symbol_table *table, uint64_t address,
                                          size_t *count)
{
    const struct symbol *items = table->symbols.items;
    size_t first = address ? count_up_to(items, table->symbols.count, start, address - 1) : 0;
    *count = count_up_to(items, table->symbols.count, start, address) - first;
    return *count ? items + first : NULL;
}
