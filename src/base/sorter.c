#include "base/sorter.h"

enum { RUN_SIZE = 1 << 20 };

struct sorted_run {
    struct spool_reader reader;
    void *first;
};

static void run_free(struct sorted_run *run)
{
    spool_reader_free(&run->reader);
    free(run->first);
}

static void end_run(struct sorter *sorter)
{
    struct text *items = &sorter->unsorted;
    if (!items->size)
        return;
    qsort(items->data, items->size / sorter->item_size, sorter->item_size, sorter->compare);
    uint64_t start = spool_size(&sorter->spool);
    array_push(&sorter->runs, (struct sorted_run){{&sorter->spool, start, start + items->size}});
    spool_add(&sorter->spool, items->data, items->size);
    items->size = 0;
}

void sorter_add(struct sorter *sorter, const void *item)
{
    text_add_bytes(&sorter->unsorted, item, sorter->item_size);
    if (sorter->unsorted.size >= RUN_SIZE)
        end_run(sorter);
}

static void sift_down(struct sorter *sorter, size_t at)
{
    struct sorted_run *runs = sorter->runs.items;
    struct sorted_run moved = runs[at];
    for (size_t child; (child = 2 * at + 1) < sorter->runs.count; at = child) {
        child += child + 1 < sorter->runs.count &&
                 sorter->compare(runs[child + 1].first, runs[child].first) < 0;
        if (sorter->compare(moved.first, runs[child].first) <= 0)
            break;
        runs[at] = runs[child];
    }
    runs[at] = moved;
}

static void start_reading(struct sorter *sorter)
{
    sorter->is_reading = true;
    end_run(sorter);
    text_free(&sorter->unsorted);
    for (size_t at = sorter->runs.count; at--;) {
        struct sorted_run *run = &sorter->runs.items[at];
        run->first = memory_new(1, sorter->item_size);
        spool_read(&run->reader, run->first, sorter->item_size);
        sift_down(sorter, at);
    }
}

const void *sorter_first(struct sorter *sorter)
{
    if (!sorter->is_reading)
        start_reading(sorter);
    return sorter->runs.count ? sorter->runs.items->first : NULL;
}

void sorter_drop(struct sorter *sorter)
{
    struct sorted_run *run = sorter->runs.items;
    if (!spool_read(&run->reader, run->first, sorter->item_size)) {
        run_free(run);
        *run = sorter->runs.items[--sorter->runs.count];
    }
    sift_down(sorter, 0);
}

void sorter_free(struct sorter *sorter)
{
    array_each (run, &sorter->runs)
        run_free(run);
    array_free(&sorter->runs);
    spool_free(&sorter->spool);
    text_free(&sorter->unsorted);
}
