#include "perfdata/order.h"

enum { SPARES_AT_ONCE = 256 };

void order_add_spares(struct order *order)
{
    struct queued_record *entries = arena_new(&order->arena, SPARES_AT_ONCE, sizeof *entries);
    for (size_t i = 1; i < SPARES_AT_ONCE; i++)
        entries[i - 1].next = &entries[i];
    order->spares = entries;
}

void order_start_run(struct order *order, struct queued_record *first)
{
    struct run run = {first->record.time, order->run_count++, first};
    array_push(&order->heap, run);
    struct run *runs = order->heap.items;
    size_t at = order->heap.count - 1;
    for (; at && run_precedes(&run, &runs[(at - 1) / 2]); at = (at - 1) / 2)
        runs[at] = runs[(at - 1) / 2];
    runs[at] = run;
}

void order_free(struct order *order)
{
    array_each (run, &order->heap)
        for (struct queued_record *entry = run->first; entry; entry = entry->next)
            record_unpin(&entry->record);
    array_free(&order->heap);
    arena_free(&order->arena);
    *order = (struct order){0};
}
