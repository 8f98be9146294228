#include "base/merger.h"

struct sorted_run {
    struct spool_reader reader;
    const void *first;
};

void merger_add_run(struct merger *merger, const void *const *items, size_t count)
{
    if (!count)
        return;
    uint64_t start = spool_size(&merger->spool);
    for (size_t i = 0; i < count; i++)
        spool_add(&merger->spool, items[i], merger->item_size);
    array_push(&merger->runs,
               (struct sorted_run){{&merger->spool, start, spool_size(&merger->spool)}});
}

static void sift_down(struct merger *merger, size_t at)
{
    struct sorted_run **heap = merger->heap.items;
    struct sorted_run *moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < merger->heap.count; at = child) {
        child += child + 1 < merger->heap.count &&
                 merger->compare(heap[child + 1]->first, heap[child]->first) < 0;
        if (merger->compare(moved->first, heap[child]->first) <= 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static void start_reading(struct merger *merger)
{
    merger->is_reading = true;
    array_each (run, &merger->runs) {
        run->first = spool_read(&run->reader, merger->item_size);
        array_push(&merger->heap, run);
    }
    for (size_t at = merger->heap.count; at--;)
        sift_down(merger, at);
}

const void *merger_first(struct merger *merger)
{
    if (!merger->is_reading)
        start_reading(merger);
    return merger->heap.count ? merger->heap.items[0]->first : NULL;
}

void merger_drop(struct merger *merger)
{
    struct sorted_run *run = merger->heap.items[0];
    run->first = spool_read(&run->reader, merger->item_size);
    if (!run->first)
        merger->heap.items[0] = merger->heap.items[--merger->heap.count];
    sift_down(merger, 0);
}

void merger_free(struct merger *merger)
{
    array_each (run, &merger->runs)
        spool_reader_free(&run->reader);
    array_free(&merger->runs);
    array_free(&merger->heap);
    spool_free(&merger->spool);
}
