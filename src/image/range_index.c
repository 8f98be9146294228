#include "image/range_index.h"

#include "base/sort.h"

/* Makes the list of distinct bounds. Returns where each range's start and end are in it. */
static size_t *collect_bounds(struct range_index *index, size_t *distinct)
{
    size_t count = 2 * index->ranges.count;
    AUTO_FREE struct keyed *sorted = memory_resize(NULL, count, sizeof *sorted);
    for (size_t i = 0; i < count; i += 2) {
        sorted[i] = (struct keyed){index->ranges.items[i / 2].start, i};
        sorted[i + 1] = (struct keyed){index->ranges.items[i / 2].end, i + 1};
    }
    array_free(&index->ranges);
    sort_by_key(sorted, count);
    index->bounds = memory_resize(NULL, count, sizeof *index->bounds);
    size_t *positions = memory_new(count, sizeof *positions);
    for (size_t i = 0; i < count; i++) {
        if (!i || sorted[i].key != sorted[i - 1].key)
            index->bounds[(*distinct)++] = sorted[i].key;
        positions[sorted[i].index] = *distinct - 1;
    }
    return positions;
}

static size_t bounds_up_to(const uint64_t *bounds, size_t count, uint64_t address)
{
    return array_count_up_to(bounds, count, sizeof *bounds, 0, address);
}

/* Before `lists` exists, counts the nodes' entries; afterwards fills them in from the back. */
static void enter(struct range_index *index, size_t node, size_t number)
{
    if (index->lists)
        index->lists[--index->list_starts[node]] = number;
    else
        index->list_starts[node]++;
}

static void enter_all(struct range_index *index, const size_t *positions, size_t range_count,
                      size_t first_leaf)
{
    for (size_t number = range_count; number; number--) {
        size_t low = first_leaf + positions[2 * number - 2];
        size_t high = first_leaf + positions[2 * number - 1];
        for (; low < high; low /= 2, high /= 2) {
            if (low & 1)
                enter(index, low++, number);
            if (high & 1)
                enter(index, --high, number);
        }
    }
}

void range_index_finish(struct range_index *index)
{
    size_t range_count = index->ranges.count;
    size_t count = 0;
    AUTO_FREE size_t *positions = collect_bounds(index, &count);
    index->list_starts = memory_new(2 * count + 1, sizeof *index->list_starts);
    enter_all(index, positions, range_count, count);
    for (size_t node = 1; node <= 2 * count; node++)
        index->list_starts[node] += index->list_starts[node - 1];
    index->lists = memory_new(index->list_starts[2 * count], sizeof *index->lists);
    enter_all(index, positions, range_count, count);
    index->bound_count = count;
    while (index->top < 2 * count && !index->list_starts[index->top + 1])
        index->top++;
}

void range_index_free(struct range_index *index)
{
    array_free(&index->ranges);
    free(index->bounds);
    free(index->list_starts);
    free(index->lists);
    *index = (struct range_index){0};
}

/* The lowest of the nodes whose ranges cover the address, or 0; the others are its parents. */
static size_t leaf_of(const struct range_index *index, uint64_t address)
{
    size_t stretch = bounds_up_to(index->bounds, index->bound_count, address);
    return stretch ? index->bound_count + stretch - 1 : 0;
}

/* Where in `lists` the node's numbers reach `limit`. */
static size_t split_list(const struct range_index *index, size_t node, size_t limit)
{
    size_t low = index->list_starts[node];
    for (size_t high = index->list_starts[node + 1]; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index->lists[middle] < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t range_index_find_below(const struct range_index *index, uint64_t address, size_t limit)
{
    size_t best = 0;
    for (size_t node = leaf_of(index, address); node && node >= index->top; node /= 2) {
        size_t split = split_list(index, node, limit);
        if (split > index->list_starts[node])
            best = MAX(best, index->lists[split - 1]);
    }
    return best;
}

size_t range_index_find_from(const struct range_index *index, uint64_t address, size_t limit)
{
    size_t best = 0;
    for (size_t node = leaf_of(index, address); node && node >= index->top; node /= 2) {
        size_t split = split_list(index, node, limit);
        if (split < index->list_starts[node + 1] && (!best || index->lists[split] < best))
            best = index->lists[split];
    }
    return best;
}

uint64_t range_index_next_bound(const struct range_index *index, uint64_t address)
{
    size_t passed = bounds_up_to(index->bounds, index->bound_count, address);
    return passed < index->bound_count ? index->bounds[passed] : UINT64_MAX;
}
