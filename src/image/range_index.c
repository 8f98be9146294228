#include "image/range_index.h"

#include <string.h>

enum { FEW_BOUNDS = 48, RADIX = 256 };

static void sort_by_insertion(uint64_t *values, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t value = values[i];
        size_t k = i;
        for (; k && values[k - 1] > value; k--)
            values[k] = values[k - 1];
        values[k] = value;
    }
}

/* By radix: qsort() would take most of the time that a large JIT map costs. */
static void sort_addresses(uint64_t *values, size_t count)
{
    if (count <= FEW_BOUNDS) {
        sort_by_insertion(values, count);
        return;
    }
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= values[i] ^ values[0];
        sorted &= values[i - 1] <= values[i];
    }
    if (sorted)
        return;
    AUTO_FREE uint64_t *spare = memory_new(count, sizeof *spare);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(varying >> shift & (RADIX - 1)))
            continue;
        size_t starts[RADIX + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(values[i] >> shift & (RADIX - 1)) + 1]++;
        for (size_t digit = 1; digit < RADIX; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[values[i] >> shift & (RADIX - 1)]++] = values[i];
        memcpy(values, spare, count * sizeof *values);
    }
}

static size_t collect_bounds(struct range_index *index)
{
    uint64_t *bounds = index->bounds = memory_new(2 * index->ranges.count, sizeof *bounds);
    size_t count = 0;
    array_each (range, &index->ranges) {
        bounds[count++] = range->start;
        bounds[count++] = range->end;
    }
    sort_addresses(bounds, count);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (!distinct || bounds[i] != bounds[distinct - 1])
            bounds[distinct++] = bounds[i];
    }
    return distinct;
}

static size_t bounds_up_to(const uint64_t *bounds, size_t count, uint64_t address)
{
    return array_count_up_to(bounds, count, sizeof *bounds, 0, address);
}

/* The position of an address that is a bound, which is often at or just after `guess`. */
static size_t position_of(const uint64_t *bounds, size_t count, uint64_t address, size_t guess)
{
    for (size_t i = guess; i < MIN(count, guess + 2); i++) {
        if (bounds[i] == address)
            return i;
    }
    return bounds_up_to(bounds, count, address) - 1;
}

struct leaves {
    size_t first;
    size_t end;
};

/* Before `lists` exists, counts the nodes' entries; afterwards fills them in from the back. */
static void enter(struct range_index *index, size_t node, size_t number)
{
    if (index->lists)
        index->lists[--index->list_starts[node]] = number;
    else
        index->list_starts[node]++;
}

static void enter_all(struct range_index *index, const struct leaves *leaves)
{
    for (size_t number = index->ranges.count; number; number--) {
        size_t low = leaves[number - 1].first;
        for (size_t high = leaves[number - 1].end; low < high; low /= 2, high /= 2) {
            if (low & 1)
                enter(index, low++, number);
            if (high & 1)
                enter(index, --high, number);
        }
    }
}

void range_index_finish(struct range_index *index)
{
    size_t count = collect_bounds(index);
    AUTO_FREE struct leaves *leaves = memory_new(index->ranges.count, sizeof *leaves);
    for (size_t i = 0, end = 0; i < index->ranges.count; i++) {
        size_t first = position_of(index->bounds, count, index->ranges.items[i].start, end);
        end = position_of(index->bounds, count, index->ranges.items[i].end, first + 1);
        leaves[i] = (struct leaves){count + first, count + end};
    }
    index->list_starts = memory_new(2 * count + 1, sizeof *index->list_starts);
    enter_all(index, leaves);
    for (size_t node = 1; node <= 2 * count; node++)
        index->list_starts[node] += index->list_starts[node - 1];
    index->lists = memory_new(index->list_starts[2 * count], sizeof *index->lists);
    enter_all(index, leaves);
    index->bound_count = count;
    array_free(&index->ranges);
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
    for (size_t node = leaf_of(index, address); node; node /= 2) {
        size_t split = split_list(index, node, limit);
        if (split > index->list_starts[node])
            best = MAX(best, index->lists[split - 1]);
    }
    return best;
}

size_t range_index_find_from(const struct range_index *index, uint64_t address, size_t limit)
{
    size_t best = 0;
    for (size_t node = leaf_of(index, address); node; node /= 2) {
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
